"""From summaries to indicators, and from indicators to the file that a doctor reads."""
