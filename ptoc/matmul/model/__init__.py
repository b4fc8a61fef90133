"""What a tiling costs. Start at `latency`, which times the `Work` that a `Tiling` asks for."""
