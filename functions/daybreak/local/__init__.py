"""Daybreak without AWS: simulated time, in-memory and moto backends, faults and the checker."""
