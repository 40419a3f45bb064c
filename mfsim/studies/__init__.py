"""Putting the engine to work: single runs, sweeps, advice and the solver's restarts."""
