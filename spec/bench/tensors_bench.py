"""Tensor operations, small and large, each beside the faster of NumPy and PyTorch."""
import numpy as np

from operations import Operations, Positions, close, same_positions

ROWS = 1_200_007


def inputs():
    random = np.random.default_rng(1)

    def floats(*shape):
        return random.standard_normal(shape, np.float32)

    def positions(limit, *shape):
        return Positions(random.integers(0, limit, shape))

    return {
        "s": floats(7, 5), "t": floats(7, 5), "square": floats(5, 5),
        "m": floats(1021, 1531), "n": floats(1021, 1531), "row": floats(1531), "column": floats(1021, 1),
        "positive": np.abs(floats(1021, 1531)), "tall": floats(100_003, 13), "factor": floats(100_003, 1),
        "thirteen": floats(13), "centres": floats(13, 37), "pixels": floats(601, 803, 3), "colour": floats(3),
        "batch": floats(11, 37, 53, 67), "v": floats(ROWS), "w": floats(ROWS), "doubles": random.random(ROWS),
        "minutes": random.integers(1, 1441, ROWS, np.int32), "codes": random.integers(0, 256, 4 * ROWS, np.uint8),
        "stamps": random.integers(0, 1 << 40, ROWS), "mask": random.random(ROWS) < 0.3,
        "other_mask": random.random(ROWS) < 0.5, "anywhere": positions(ROWS, ROWS), "groups": positions(37, ROWS),
        "row_groups": positions(37, 100_003), "rows": positions(100_003, 100_003), "picks": positions(13, 100_003, 1),
        "embeddings": floats(300_007, 32), "query": floats(32), "a": floats(509, 771), "b": floats(771, 383),
        "stack": floats(2003, 9, 7), "other_stack": floats(2003, 7, 5), "a64": random.random((301, 257)),
        "tall64": random.random((100_003, 13)),
    }


def small(race, peer):
    """Here the time is all overhead, which is far lower in NumPy, as it keeps no gradients. So both peers are shown."""
    for title, lua, numpy, pytorch in (
            ("add", "s + t", "s + t", None),
            ("scale and shift", "s * 2 + 1", "s * 2 + 1", None),
            ("exp", "s:exp()", "np.exp(s)", "s.exp()"),
            ("sum", "s:sum()", "s.sum()", None),
            ("mean of each row", "s:mean(2)", "s.mean(1)", None),
            ("matmul", "s:matmul(square)", "s @ square", None),
            ("a row", "s[3]", "s[2]", None),
            ("an element", "s[3][2]:item()", "s[2, 1].item()", None),
            ("slice", "s:slice(2, 2, 4)", "s[:, 1:4]", None),
            ("reshape", "s:reshape(5, 7)", "s.reshape(5, 7)", None),
            ("transpose", "s:transpose()", "s.T", None),
            ("join", "nephos.cat{s, t}", "np.concatenate([s, t])", "torch.cat([s, t])"),
            ("zeros", "nephos.zeros{7, 5}", "np.zeros((7, 5), np.float32)", "torch.zeros(7, 5)"),
            ("to a table", "s:totable()", "s.tolist()", None),
            ("a gradient", "local x = s:detach():requires_grad(); (x * t):tanh():sum():backward(); return x:grad()",
             None, "torch.autograd.grad(((x := s.detach().requires_grad_()) * t).tanh().sum(), x)[0]")):
        if code := numpy if peer == "NumPy" else pytorch or numpy:
            race(f"7 x 5: {title}", lua, **{peer: code})


def elementwise(race, alike):
    alike("1021 x 1531: add", "m + n")
    alike("1021 x 1531: add a row", "m + row")
    alike("1021 x 1531: scale by a column", "m * column")
    alike("1021 x 1531: a column times a row", "column * row")
    alike("100,003 x 13: subtract a row", "tall - thirteen")
    alike("100,003 x 13: scale by a column", "tall * factor")
    alike("601 x 803 x 3: scale the colours", "pixels * colour")
    for name in "exp", "log", "sqrt", "tanh", "sin", "log1p":
        race(f"1021 x 1531: {name}", f"positive:{name}()", NumPy=f"np.{name}(positive)", PyTorch=f"positive.{name}()")
    alike("1021 x 1531: power", "positive ^ 1.7", "positive ** 1.7")
    alike("1021 x 1531: clamp", "m:clamp(-1, 1)", "m.clip(-1, 1)")
    race("1.2 million: exp, float64", "doubles:exp()", NumPy="np.exp(doubles)", PyTorch="doubles.exp()")
    race("1.2 million: log, float64", "doubles:log()", NumPy="np.log(doubles)", PyTorch="doubles.log()")
    alike("1.2 million: compare floats", "v:gt(w)", "v > w")
    alike("1.2 million: compare int32", "minutes:le(720)", "minutes <= 720")
    alike("1.2 million: add int32", "minutes + minutes")
    alike("1.2 million: divide int32", "minutes // 60")
    alike("1.2 million: remainder of int64", "stamps % 86400")
    alike("4.8 million: compare bytes", "codes:eq(0)", "codes == 0")
    alike("1.2 million: and", "mask & other_mask")
    race("1.2 million: where", "nephos.where(mask, v, w)", NumPy="np.where(mask, v, w)", PyTorch="v.where(mask, w)")
    for name, dtype in ("codes", "float32"), ("minutes", "int64"), ("v", "float64"), ("v", "int32"), ("mask", "int32"):
        race(f"convert {name} to {dtype}", f"{name}:to('{dtype}')", NumPy=f"{name}.astype(np.{dtype})",
             PyTorch=f"{name}.to(torch.{dtype})")


def copies(race, _):
    for title, lua, numpy, pytorch in (
            ("1021 x 1531: copy", "m", "m", "m"),
            ("1021 x 1531: copy transposed", "m:transpose()", "m.T", "m.T"),
            ("1021 x 1531: copy every other column", "m:slice(2, 1, -1, 2)", "m[:, ::2]", "m[:, ::2]"),
            ("100,003 x 13: copy 5 columns", "tall:slice(2, 3, 7)", "tall[:, 2:7]", "tall[:, 2:7]"),
            ("601 x 803 x 3: copy as planes", "pixels:permute(3, 1, 2)", "pixels.transpose(2, 0, 1)",
             "pixels.permute(2, 0, 1)"),
            ("11 x 37 x 53 x 67: copy channels first", "batch:permute(1, 4, 2, 3)", "batch.transpose(0, 3, 1, 2)",
             "batch.permute(0, 3, 1, 2)")):
        race(title, f"{lua}:clone()", NumPy=f"{numpy}.copy()",
             PyTorch=f"{pytorch}.clone(memory_format=torch.contiguous_format)")
    race("601 x 803 x 3: mirror", "pixels:flip(2):clone()", NumPy="pixels[:, ::-1].copy()", PyTorch="pixels.flip(1)")
    race("1021 x 1531: join side by side", "nephos.cat({m, n}, 2)", NumPy="np.hstack([m, n])",
         PyTorch="torch.cat([m, n], 1)")
    race("1.2 million: stack as columns", "nephos.stack({v, w}, 2)", NumPy="np.stack([v, w], 1)",
         PyTorch="torch.stack([v, w], 1)")


def reductions(race, alike):
    for shape, name in ("1021 x 1531", "m"), ("100,003 x 13", "tall"):
        for axis, along in enumerate(["down", "across"]):
            alike(f"{shape}: sum {along}", f"{name}:sum({axis + 1})", f"{name}.sum({axis})", close(1e-4))
            race(f"{shape}: max {along}", f"{name}:max({axis + 1})", NumPy=f"{name}.max({axis})",
                 PyTorch=f"{name}.amax({axis})")
            alike(f"{shape}: argmax {along}", f"{name}:argmax({axis + 1})", f"{name}.argmax({axis})", same_positions)
            alike(f"{shape}: cumsum {along}", f"{name}:cumsum({axis + 1})", f"{name}.cumsum({axis})", close(1e-4))
        race(f"{shape}: softmax", f"{name}:softmax()", PyTorch=f"{name}.softmax(1)")
        race(f"{shape}: normalize", f"{name}:normalize()", PyTorch=f"F.normalize({name})")
    alike("11 x 37 x 53 x 67: mean of each image", "batch:mean{2, 3}", "batch.mean((1, 2))")
    alike("1.2 million: sum", "v:sum()", "v.sum()", close(1e-4))
    alike("1.2 million: max", "v:max()", "v.max()")
    alike("1.2 million: argmin", "v:argmin()", "v.argmin()", same_positions)
    race("1.2 million: std", "v:std()", NumPy="v.std(ddof=1)", PyTorch="v.std()")
    alike("1.2 million: sum of int32", "minutes:sum()", "minutes.sum()")
    alike("1.2 million: count a mask", "mask:sum()", "mask.sum()")
    alike("1.2 million: any", "v:gt(9):any()", "(v > 9).any()")
    alike("1.2 million: cumsum", "doubles:cumsum()", "doubles.cumsum(0)")
    alike("1.2 million: cumsum of int32", "minutes:cumsum()", "minutes.cumsum(0)")


def picking(race, alike):
    alike("1.2 million: gather", "v[anywhere]")
    race("100,003 x 13: gather rows", "tall[rows]", NumPy="tall.take(rows, 0)", PyTorch="tall.index_select(0, rows)")
    race("100,003 x 13: gather one of each row", "tall:gather(2, picks)", NumPy="np.take_along_axis(tall, picks, 1)",
         PyTorch="tall.gather(1, picks)")
    alike("1.2 million: select by a mask", "v[mask]")
    race("1.2 million: nonzero", "mask:nonzero()", same_positions, NumPy="mask.nonzero()[0]", PyTorch="mask.nonzero()")
    race("1.2 million: sum into 37 groups", "nephos.zeros({37}, {dtype = 'float64'}):scatter_add(1, groups, doubles)",
         NumPy="np.bincount(groups, doubles)", PyTorch="doubles.new_zeros(37).index_add_(0, groups, doubles)")
    race("100,003 x 13: sum rows into 37 groups", "nephos.zeros{37, 13}:scatter_add(1, row_groups, tall)",
         PyTorch="torch.zeros(37, 13).index_add_(0, row_groups, tall)")


def sorting(race, _):
    for name, kind in ("v", "floats"), ("minutes", "int32 with ties"), ("stamps", "int64"):
        race(f"1.2 million: stable argsort of {kind}", f"{name}:argsort()", same_positions,
             NumPy=f"{name}.argsort(stable=True)", PyTorch=f"{name}.argsort(stable=True)")
    race("1.2 million: sort, with positions", "v:sort()", NumPy="v[v.argsort()]", PyTorch="v.sort()[0]")
    race("100,003 x 13: sort each row, with positions", "tall:sort()",
         NumPy="np.take_along_axis(tall, tall.argsort(), 1)", PyTorch="tall.sort()[0]")
    race("1.2 million: top 50", "v:topk(50)", NumPy="np.sort(v[v.argpartition(-50)[-50:]])[::-1]",
         PyTorch="v.topk(50)[0]")
    race("1021 x 1531: top 10 of each row", "m:topk(10)", PyTorch="m.topk(10)[0]")
    race("1.2 million: median", "v:median()", NumPy="np.median(v)", PyTorch="v.median()")


def products(_, alike):
    for title, left, right in (("509 x 771 by 771 x 383", "a", "b"), ("100,003 x 13 by 13 x 37", "tall", "centres"),
                               ("300,007 x 32 by a vector", "embeddings", "query"),
                               ("2003 of 9 x 7 by 7 x 5", "stack", "other_stack")):
        alike(f"matmul {title}", f"{left}:matmul({right})", f"{left} @ {right}")
    alike("matmul 13 x 100,003 by its transpose", "tall:transpose():matmul(tall)", "tall.T @ tall", close(1e-4))
    alike("matmul 301 x 257 by its transpose, float64", "a64:matmul(a64:transpose())", "a64 @ a64.T")
    alike("matmul 13 x 100,003 by its transpose, float64", "tall64:transpose():matmul(tall64)", "tall64.T @ tall64")


def drawing(race, _):
    def same_moments(own, theirs):
        return abs(own.mean() - theirs.mean()) < 0.01 * own.std() and abs(own.std() / theirs.std() - 1) < 0.01

    race("1.2 million: uniform numbers", f"nephos.rand{{{ROWS}}}", same_moments,
         NumPy=f"random.random({ROWS}, np.float32)", PyTorch=f"torch.rand({ROWS})")
    race("1.2 million: normal numbers", f"nephos.randn{{{ROWS}}}", same_moments,
         NumPy=f"random.standard_normal({ROWS}, np.float32)", PyTorch=f"torch.randn({ROWS})")
    race("100,003: a permutation", "nephos.random.stream(1):permutation(100003)",
         lambda own, theirs: same_positions(np.sort(own), np.sort(theirs)),
         NumPy="random.permutation(100003)", PyTorch="torch.randperm(100003)")


def run(bench):
    with Operations(bench, "Tensor operations", inputs(), random=np.random.default_rng(2)) as operations:
        def alike(title, lua, python=None, agree=close(1e-5)):
            operations.race(title, lua, agree, NumPy=python or lua, PyTorch=python or lua)

        for peer in "PyTorch", "NumPy":
            small(operations.race, peer)
        for group in elementwise, copies, reductions, picking, sorting, products, drawing:
            group(operations.race, alike)
