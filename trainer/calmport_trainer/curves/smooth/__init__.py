"""Penalised curves, all solved together, each as smooth as its data says."""
