"""What plots and the report both draw: colours, ticks, and where each mark goes."""
