"""The published search, on effector's reading of the teacher."""
