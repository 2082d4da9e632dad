"""The compiled loops of the LSTM."""
