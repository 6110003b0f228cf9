"""What a program calls. The command line calls the same."""
