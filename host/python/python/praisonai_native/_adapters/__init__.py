"""What the adapters of agent frameworks are made of. The host fires the hooks; these translate."""
