"""What people read: the ledger report, zone reviews and estimates."""
