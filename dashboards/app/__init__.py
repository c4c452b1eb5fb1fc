"""The viewer: a Dash app over an index, whose whole state is its address."""
