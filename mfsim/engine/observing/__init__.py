"""What happens at a check or a sample: measurements, answers, their reduction over the team, and the stop rules."""
