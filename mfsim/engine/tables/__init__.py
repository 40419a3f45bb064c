"""One rank's share of the network, the tables of its trials, and their shape in memory."""
