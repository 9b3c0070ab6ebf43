"""The figure that `plot` returns. Importing this module imports matplotlib."""

import io

from matplotlib import figure


class Figure(figure.Figure):
    """A notebook shows it as a cell's value. pyplot does not know it, so it is not shown twice."""

    def _repr_png_(self) -> bytes:
        self.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()
