"""The job files, SoC files and projects of the DS3 simulator."""
