"""Nephos's cloud step in Taichi. Taichi has no FFT, so the projection calls SciPy's on shared arrays."""
import numpy as np
import scipy.fft
import taichi as ti

from cloud_case import CARRIED, GRAVITY, HEAT_CAPACITY

# Fields by their place in CARRIED, and the axis (z, y, x) along which each is staggered.
U, V, W, THETA, WATER = range(5)
PLACES = (2, 1, 0, -1, -1)
COMPONENTS = (W, V, U)


@ti.data_oriented
class Peer:
    def __init__(self, case, threads):
        ti.init(arch=ti.cpu, cpu_max_num_threads=threads, fast_math=True, offline_cache=False, log_level=ti.ERROR)
        self.case, self.threads, self.shape = case, threads, case.shape

        def filled(values):
            field = ti.field(ti.f32, values.shape)
            field.from_numpy(np.ascontiguousarray(values, np.float32))
            return field

        def cells(count):
            return [ti.field(ti.f32, self.shape) for _ in range(count)]

        self.state = [filled(case.state[name]) for name in CARRIED]
        self.carried, self.low, self.high, self.moved = cells(5), cells(5), cells(5), cells(5)
        self.liquid, self.lift, self.swirl = cells(3)
        self.centred, self.curl, self.force = (ti.Vector.field(3, ti.f32, self.shape) for _ in range(3))
        self.ambient = [filled(case.ambient(name).ravel()) for name in CARRIED]
        self.exner, self.pressure = filled(case.profiles["exner"]), filled(case.profiles["pressure"])
        self.floors = [filled(floor) for floor in case.floors().values()]
        self.kept = [filled(case.kept_along(axis)) for axis in range(3)]
        self.inverses, self.inflow = np.repeat(case.inverse_pivots(), 2, axis=2), np.empty(self.shape, np.float32)

    @ti.func
    def beside(self, cell, axis: ti.template(), by: ti.template()):
        """Wraps at the sides and stops at the walls."""
        other, size = cell, ti.static(self.shape[axis])
        other[axis] += by
        if ti.static(by > 0):
            other[axis] = ti.select(other[axis] == size, (axis == 0) * (size - 1), other[axis])
        else:
            other[axis] = ti.select(other[axis] < 0, (axis != 0) * (size - 1), other[axis])
        return other

    @ti.func
    def upper_face(self, field: ti.template(), cell, axis: ti.template()):
        value = field[self.beside(cell, axis, 1)]
        if ti.static(axis == 0):
            value = ti.select(cell[0] == self.shape[0] - 1, 0.0, value)
        return value

    @ti.func
    def path(self, cell, place: ti.template()):
        speed = ti.Vector([0.0, 0.0, 0.0])
        for axis in ti.static(range(3)):
            faces = ti.static(self.state[COMPONENTS[axis]])
            speed[axis] = faces[cell]
            if ti.static(axis != place):
                speed[axis] = (speed[axis] + self.upper_face(faces, cell, axis)) / 2
                if ti.static(place >= 0):
                    other = self.beside(cell, place, -1)
                    speed[axis] = speed[axis] / 2 + (faces[other] + self.upper_face(faces, other, axis)) / 4
        return speed * (self.case.time_step / self.case.cell_size)

    @ti.func
    def sample(self, field: ti.template(), end, place: ti.template()):
        nz, ny, nx = ti.static(self.shape)
        height = ti.min(ti.max(end[0], 0.0), ti.static(nz - (place != 0)))
        z, y, x = ti.min(int(height), nz - 1), ti.floor(end[1], int), ti.floor(end[2], int)
        share = ti.Vector([height - z, end[1] - y, end[2] - x])
        if y < 0 or y >= ny or x < 0 or x >= nx:
            y, x = y % ny, x % nx
        north, east = ti.select(y == ny - 1, 0, y + 1), ti.select(x == nx - 1, 0, x + 1)
        top = ti.min(z + 1, nz - 1)
        below = ti.Vector([field[z, y, x], field[z, y, east], field[z, north, x], field[z, north, east]])
        above = ti.Vector([field[top, y, x], field[top, y, east], field[top, north, x], field[top, north, east]])
        if ti.static(place == 0):
            above *= ti.select(z == nz - 1, 0.0, 1.0)
        level = below + share[0] * (above - below)
        near, far = level[0] + share[2] * (level[1] - level[0]), level[2] + share[2] * (level[3] - level[2])
        return near + share[1] * (far - near), ti.min(below, above).min(), ti.max(below, above).max()

    @ti.func
    def slope(self, field: ti.template(), cell, axis: ti.template()):
        return (field[self.beside(cell, axis, 1)] - field[self.beside(cell, axis, -1)]) / 2

    @ti.func
    def condensed(self, theta_l, water, z):
        warming, liquid, pressure = self.case.latent_heat / HEAT_CAPACITY, 0.0, self.pressure[z]
        for step in ti.static(range(2)):
            if step == 0 or liquid > 0:
                celsius = self.exner[z] * theta_l + warming * liquid - 273.15
                partial = 611.2 * ti.exp(17.67 * celsius / (celsius + 243.5))
                vapour = 0.622 * partial / (pressure - partial)
                slope = vapour * pressure / (pressure - partial) * 17.67 * 243.5 / (celsius + 243.5) ** 2
                liquid = ti.max(liquid + (water - liquid - vapour) / (1 + warming * slope), 0.0)
        return liquid

    # Threads share out rows, and loop along each.
    @ti.kernel
    def advance(self, inflow: ti.types.ndarray()):
        nz, ny, nx = ti.static(self.shape)
        for cell in ti.grouped(self.floors[0]):
            self.state[THETA][cell] = ti.max(self.state[THETA][cell], self.floors[0][cell])
            self.state[WATER][cell] = ti.max(self.state[WATER][cell], self.floors[1][cell])
        for z, y in ti.ndrange(nz, ny):
            for f in ti.static(range(5)):
                for x in range(nx):
                    cell = ti.Vector([z, y, x])
                    self.carried[f][cell], self.low[f][cell], self.high[f][cell] = self.sample(
                        self.state[f], cell - self.path(cell, PLACES[f]), PLACES[f])
        gain, total = 0.0, 0.0
        for z, y in ti.ndrange(nz, ny):
            row_gain, row_total = 0.0, 0.0
            for f in ti.static(range(5)):
                for x in range(nx):
                    cell = ti.Vector([z, y, x])
                    returned = self.sample(self.carried[f], cell + self.path(cell, PLACES[f]), PLACES[f])[0]
                    value = self.carried[f][cell] + self.case.correction * (self.state[f][cell] - returned) / 2
                    value = ti.min(ti.max(value, self.low[f][cell]), self.high[f][cell])
                    kept = ti.min(self.kept[0][z], self.kept[1][y], self.kept[2][x])
                    self.moved[f][cell] = self.ambient[f][z] + kept * (value - self.ambient[f][z])
                    if ti.static(f == WATER):
                        row_gain = row_gain + (self.moved[f][cell] - self.state[f][cell])
                        row_total = row_total + self.moved[f][cell]
            gain += row_gain
            total += row_total
        for z, y in ti.ndrange(nz, ny):
            for x in range(nx):
                theta_l, water = self.moved[THETA][z, y, x], self.moved[WATER][z, y, x] * (1 - gain / total)
                liquid = self.condensed(theta_l, water, z)
                warming = self.case.latent_heat / HEAT_CAPACITY / self.exner[z] * liquid
                excess = theta_l - self.ambient[THETA][z] + warming
                self.state[THETA][z, y, x], self.state[WATER][z, y, x], self.liquid[z, y, x] = theta_l, water, liquid
                self.lift[z, y, x] = GRAVITY * (
                    excess / self.ambient[THETA][z] + 0.61 * (water - liquid - self.ambient[WATER][z]) - liquid)
        for z, y in ti.ndrange((1, nz), ny):
            for x in range(nx):
                lift = (self.lift[z, y, x] + self.lift[z - 1, y, x]) / 2
                self.moved[W][z, y, x] = self.moved[W][z, y, x] + self.case.time_step * lift
        for z, y in ti.ndrange(nz, ny):
            for x in range(nx):
                cell = ti.Vector([z, y, x])
                for axis in ti.static(range(3)):
                    faces = ti.static(self.moved[COMPONENTS[axis]])
                    self.centred[cell][axis] = (faces[cell] + self.upper_face(faces, cell, axis)) / 2
        for z, y in ti.ndrange(nz, ny):
            for x in range(nx):
                cell = ti.Vector([z, y, x])
                up, north = self.slope(self.centred, cell, 0), self.slope(self.centred, cell, 1)
                east = self.slope(self.centred, cell, 2)
                curl = ti.Vector([north[2] - east[1], east[0] - up[2], up[1] - north[0]])
                self.curl[cell], self.swirl[cell] = curl, curl.norm()
        for z, y in ti.ndrange(nz, ny):
            for x in range(nx):
                cell = ti.Vector([z, y, x])
                uphill = ti.Vector([self.slope(self.swirl, cell, axis) for axis in ti.static(range(3))])
                scale = self.case.confinement * self.case.time_step / (uphill.norm() + 1e-10)
                self.force[cell] = scale * uphill.cross(self.curl[cell])
        for z, y in ti.ndrange(nz, ny):
            for x in range(nx):
                cell = ti.Vector([z, y, x])
                for axis in ti.static(range(3)):
                    push = (self.force[cell][axis] + self.force[self.beside(cell, axis, -1)][axis]) / 2
                    pushed = self.moved[COMPONENTS[axis]][cell] + push
                    self.state[COMPONENTS[axis]][cell] = ti.select(axis == 0 and z == 0, 0.0, pushed)
        for z, y in ti.ndrange(nz, ny):
            for x in range(nx):
                cell, entering = ti.Vector([z, y, x]), 0.0
                for axis in ti.static(range(3)):
                    faces = ti.static(self.state[COMPONENTS[axis]])
                    entering = entering + faces[cell] - self.upper_face(faces, cell, axis)
                inflow[cell] = entering

    @ti.kernel
    def solve_columns(self, modes: ti.types.ndarray(), inverses: ti.types.ndarray()):
        nz = ti.static(self.shape[0])
        for y in range(modes.shape[1]):
            for z in range(nz):
                for x in range(modes.shape[2]):
                    modes[z, y, x] = (modes[z, y, x] + (z > 0) * modes[ti.max(z - 1, 0), y, x]) * inverses[z, y, x]
            for down in range(1, nz):
                z = nz - 1 - down
                for x in range(modes.shape[2]):
                    modes[z, y, x] = modes[z, y, x] + inverses[z, y, x] * modes[z + 1, y, x]

    @ti.kernel
    def subtract_gradient(self, pressure: ti.types.ndarray()):
        for z, y in ti.ndrange(self.shape[0], self.shape[1]):
            for x in range(self.shape[2]):
                cell = ti.Vector([z, y, x])
                for axis in ti.static(range(3)):
                    faces = ti.static(self.state[COMPONENTS[axis]])
                    faces[cell] = faces[cell] - (pressure[cell] - pressure[self.beside(cell, axis, -1)])

    def step(self):
        self.advance(self.inflow)
        modes = scipy.fft.rfft2(self.inflow, workers=self.threads)
        self.solve_columns(modes.view(np.float32), self.inverses)
        self.subtract_gradient(scipy.fft.irfft2(modes, self.shape[1:], workers=self.threads, overwrite_x=True))
        ti.sync()

    def field(self, name):
        return (self.liquid if name == "cloud_water" else self.state[CARRIED.index(name)]).to_numpy()
