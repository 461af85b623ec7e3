"""Other tools' formats. Each reader turns files into a `Project`, which becomes YAML."""
