"""`wirevet proxy`: the event loop relays the traffic, and one other thread vets a copy."""
