"""Seeded kernels that fill a shared tile in one order and read it in another."""

import random
from dataclasses import dataclass

BYTES = {"short": 2, "float": 4, "double": 8}

PRELUDE = """
template <class T> struct alignas(16) Vector { T of[16 / sizeof(T)]; };
#define EACH(i, first, end, step) _Pragma("unroll 4") for (int i = first; i < (end); i += step)
#define ALL(i, end) _Pragma("unroll") for (int i = 0; i < (end); i++)
"""

# In these, R and C are the rows and columns, N the threads, and V the elements of 16 bytes.
STORES = {
    "in order": "EACH(i, me, R * C, N) t[AT(i / C, i % C)] = in[i];",
    "by rows": "EACH(r, y, R, N / X) EACH(c, x, C, X) t[AT(r, c)] = in[r * C + c];",
    "vectors": "EACH(i, me * V, R * C, N * V)"
    " *(Vector<T> *)&t[AT(i / C, i % C)] = *(const Vector<T> *)&in[i];",
    "by columns": "EACH(c, y, C, N / X) EACH(r, x, R, X) t[AT(r, c)] = in[c * R + r];",
    "turned": "EACH(c, me / (R / 4), C, N / (R / 4)) ALL(j, 4)"
    " t[AT(me % (R / 4) * 4 + j, c)] = in[c * R + j];",
}
LOADS = {
    "by rows": "EACH(r, y, R, N / X) EACH(c, x, C, X) sum += t[AT(r, c)];",
    "by columns": "EACH(c, y, C, N / X) EACH(r, x, R, X) sum += t[AT(r, c)];",
    "own row": "EACH(c, 0, C, 1) sum += t[AT(me % R, c)] * in[c];",
    "vectors down": "EACH(c, y * V, C, N / X * V) EACH(r, x, R, X)"
    " { Vector<T> v = *(Vector<T> *)&t[AT(r, c)]; ALL(j, V) sum += v.of[j]; }",
    "stretches": "EACH(r, 0, R, 1) ALL(j, 8) sum += t[AT(r, me / 16 % (C / 8) * 8 + j)];",
    "fragments": "EACH(r, me % 32 / 4, R, 8) EACH(c, me % 4, C, 4) sum += t[AT(r, c)];",
    "ldmatrix": "EACH(r, me % 16, R, 16) EACH(c, me % 32 / 16 * V, C, 2 * V) { unsigned a, b, d, e;"
    ' asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"'
    ' : "=r"(a), "=r"(b), "=r"(d), "=r"(e)'
    ' : "r"((unsigned)__cvta_generic_to_shared(&t[AT(r, c)])));'
    " sum += a ^ b ^ d ^ e; }",
}
IN_ROWS = {"in order", "by rows", "vectors", "stretches"}


@dataclass(frozen=True)
class Tile:
    element: str
    rows: int
    columns: int
    pad: int
    width: int  # of the block
    threads: int
    is_flat: bool  # the block has one dimension, and the kernel divides it
    has_neighbour: bool  # another array, which has no conflicts
    store: str
    load: str

    @property
    def row_bytes(self):
        return (self.columns + self.pad) * BYTES[self.element]

    def index(self, fix):
        """The tile's length and the index of row r and column c, as a reader would write them."""
        size, pitch = BYTES[self.element], self.columns + self.pad
        row, column, rows = "(r)", "(c)", self.rows
        if fix and fix["row_bytes"] != self.row_bytes:
            flat, length = f"((r) * {pitch} + (c))", fix["row_bytes"] // size
            row, column = f"({flat} / {length})", f"({flat} % {length})"
            rows, pitch = -(-rows * pitch // length), length
        if fix:
            pitch += fix["pad_bytes"] // size
        if fix and fix["kind"] == "swizzle":
            phase = f"{row} / {fix['rows_per_phase']} % {fix['phases']}"
            chunk = fix["chunk_bytes"] // size
            column = f"({column} / {chunk} ^ {phase}) * {chunk} + {column} % {chunk}"
        return rows * pitch, f"{row} * {pitch} + {column}"

    def kernel(self, name, fix=None):
        length, index = self.index(fix)
        x, y = ("me % X", "me / X") if self.is_flat else ("threadIdx.x", "threadIdx.y")
        neighbour = "u[me] = in[me];" if self.has_neighbour else ""
        return f"""
#define AT(r, c) ({index.replace("(r)", "unsigned(r)").replace("(c)", "unsigned(c)")})
extern "C" __global__ void {name}({self.element} *in) {{
    using T = {self.element};
    constexpr int R = {self.rows}, C = {self.columns}, N = {self.threads}, X = {self.width};
    constexpr int V = 16 / sizeof(T);
    __shared__ __align__(16) T u[N], t[{length}];
    int me = threadIdx.y * X + threadIdx.x;
    int x = {x}, y = {y};
    T sum = 0;
    {neighbour}
    {STORES[self.store]}
    __syncthreads();
    {LOADS[self.load]}
    in[me] = sum{" + u[me ^ 1]" if self.has_neighbour else ""};
}}
#undef AT
"""

    def launch(self, name):
        block = self.threads if self.is_flat else f"{self.width}, {self.threads // self.width}"
        return f"{name}<<<1, dim3({block})>>>(({self.element} *)in);"


def draw(chance):
    while True:
        element = chance.choice(["short", "float", "float", "double"])
        store, load = chance.choice(list(STORES)), chance.choice(list(LOADS))
        has_vectors = store == "vectors" or load in ("vectors down", "ldmatrix")
        tile = Tile(
            element,
            rows=chance.choice([16, 32, 64]),
            columns=chance.choice([16, 32, 32, 48, 64, 96, 128]),
            pad=chance.choice([0, 0, 0, 32 // BYTES[element] if has_vectors else 2]),
            width=chance.choice([8, 16, 32, 32]),
            threads=chance.choice([64, 128, 256]),
            is_flat=chance.random() < 0.5,
            has_neighbour=chance.random() < 0.5,
            store=store,
            load=load,
        )
        if tile.rows * tile.row_bytes <= 20000 and not {store, load} <= IN_ROWS:
            return tile


def tiles(seed, count):
    chance = random.Random(seed)
    return [draw(chance) for _ in range(count)]


def program(entries):
    """The source for (name, tile, fix) triples; a fix is as the JSON report gives it, or None."""
    kernels = "".join(tile.kernel(name, fix) for name, tile, fix in entries)
    launches = "\n".join(tile.launch(name) for name, tile, _ in entries)
    return f"""{PRELUDE}{kernels}
int main() {{
    void *in;
    cudaMalloc(&in, 1 << 20);
    {launches}
    return cudaDeviceSynchronize();
}}
"""
