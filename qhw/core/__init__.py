"""What every other package needs: errors, limits, results, angles and files."""
