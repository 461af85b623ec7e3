"""Scientific workflows, whose tasks pass files to each other: Pegasus DAX and WfFormat."""
