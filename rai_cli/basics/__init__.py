"""What every layer needs: names for arrays, checks of settings, and late imports."""
