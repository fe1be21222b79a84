"""Where answers come from: prices, noise models, and programs that answer."""
