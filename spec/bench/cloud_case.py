"""A developed cloud as cloud_step.lua saved it, with the constants that the peers' steps need."""
import h5py
import numpy as np

GRAVITY, HEAT_CAPACITY = 9.81, 1005.0
AXIS_OF = {"w": 0, "v": 1, "u": 2}
CARRIED = ("u", "v", "w", "theta_l", "total_water")


class Case:
    def __init__(self, path):
        with h5py.File(path) as file:
            self.__dict__.update({name: value.item() for name, value in file["numbers"].attrs.items()})
            self.state, self.next_state, self.profiles = (
                {name: values[:].squeeze() for name, values in file[group].items()}
                for group in ("state", "next_state", "profiles"))
            self.warming, self.margin = file["warming"][:], file["margin"][:].astype(int).tolist()[::-1]
        self.shape = self.state["u"].shape

    def levels(self, name):
        return self.profiles[name][:, None, None]

    def ambient(self, name):
        return self.levels({"theta_l": "theta", "total_water": "vapour", "w": "zero"}.get(name, name))

    def floors(self):
        """The least heat and water that the lowest levels may have."""
        lowest, heated = slice(round(self.heated_depth / self.cell_size)), self.warming > 0
        return {"theta_l": heated * (self.levels("theta")[lowest] + self.warming / self.levels("exner")[lowest]),
                "total_water": heated * (self.levels("vapour")[lowest] + self.warming * self.vapour_per_kelvin)}

    def kept_along(self, axis):
        """The share of a cell's departure from the ambient air that the margin leaves."""
        cells = np.arange(self.shape[axis], dtype=np.float32)
        inside = np.minimum(cells, cells[::-1]) if axis else cells[::-1]
        return 1 - np.maximum(1 - inside / self.margin[axis], 0) ** 2

    def kept_shares(self, library):
        z, y, x = (self.kept_along(axis) for axis in range(3))
        return library.minimum(library.minimum(z[:, None, None], y[:, None]), x)

    def inverse_pivots(self):
        """Of the tridiagonal systems in height, for the modes of a real FFT."""
        nz, ny, nx = self.shape
        along_y, along_x = (4 * np.sin(np.pi * np.arange(side) / side) ** 2 for side in (ny, nx))
        eigenvalues = along_y[:, None] + along_x[:nx // 2 + 1]
        inverses = np.zeros((nz, *eigenvalues.shape))
        for z in range(nz):
            pivot = eigenvalues + (z > 0) + (z < nz - 1) - inverses[z - 1]
            inverses[z] = np.divide(1, pivot, out=np.zeros_like(pivot), where=pivot > 1e-12)
        return inverses.astype(np.float32)
