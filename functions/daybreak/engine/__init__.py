"""The roles: tick, sweep, delivery, changes, audit and repair. They reach the world only through ports."""
