"""Measurements. Each runs Daybreak and what it is compared with, in one run on one machine."""
