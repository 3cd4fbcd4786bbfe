"""What is stored and how, written once over the Database port."""
