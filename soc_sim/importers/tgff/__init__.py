"""TGFF, the format of Task Graphs For Free and of the E3S suite."""
