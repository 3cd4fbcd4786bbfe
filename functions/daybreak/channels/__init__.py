"""One file for each way to send. Each turns what its provider says into a Result."""
