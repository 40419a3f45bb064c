"""What is to be run, and its clock."""
