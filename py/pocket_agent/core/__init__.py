"""The engine: what a run is made of, and the loop. It knows no page, provider or sandbox."""
