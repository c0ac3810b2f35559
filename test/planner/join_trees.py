"""Draws trees of joins of every type over the tables a and b."""

import itertools

NAMES = ("id", "tenant", "v", "one")

LEAVES = (
    "(SELECT id, tenant, v, 1 AS one FROM {})",
    "(SELECT id, coalesce(tenant, 1) AS tenant, coalesce(v, point(0, 0)) AS v, 1 AS one FROM {})",
    "(SELECT id, tenant, v, 1 AS one FROM {} WHERE id % 4 > 0 OFFSET 0)",
)
DISTANCES = (
    "{l}.v <-> {r}.v <= 0.9",
    "{l}.v <-> {r}.v < {l}.one",
    "coalesce({l}.v, point(1, 1)) <-> {r}.v <= 0.8",
)
EQUALITIES = (
    "{l}.id = {r}.id",
    "{l}.id + {l}.one = {r}.id / 2",
    "coalesce({l}.id, 3)::text = {r}.id::text",
    "{l}.id = {r}.tenant",
)
KEYS = (
    "{l}.tenant = {r}.tenant",
    "{l}.id < {r}.id",
    "{l}.id <> {r}.id",
    "{l}.tenant IS NOT DISTINCT FROM {r}.tenant",
    "coalesce({l}.one, 2) = {r}.tenant",
    "{r}.tenant = 2",
    "true",
)
NEAREST = """LATERAL (SELECT id, tenant, v, {l}.one FROM b n WHERE {key}
             ORDER BY n.v <-> {l}.v, n.id LIMIT 2)"""


class Generator:
    def __init__(self, rng, conditions):
        self.conditions = conditions
        self.rng, self.aliases = rng, (f"t{i}" for i in itertools.count())

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def key(self, left, right):
        return self.pick(KEYS).format(l=self.pick(left), r=self.pick(right))

    def near(self, left, right):
        distance = self.pick(self.conditions).format(l=self.pick(left), r=self.pick(right))
        return f"{distance} AND {self.key(left, right)}"

    def tree(self, leaves):
        """An item of FROM, and the aliases in it."""
        alias = next(self.aliases)
        if leaves == 1:
            return f"{self.pick(LEAVES).format(self.pick('ab'))} {alias}", [alias]
        if self.rng.random() < 0.35:
            text, left = self.tree(leaves - 1)
            top = NEAREST.format(l=self.pick(left), key=self.key(left, ["n"]))
            on = self.pick(("true", self.key(left, [alias])))
            return f"({text} {self.pick(('', 'LEFT'))} JOIN {top} {alias} ON {on})", [*left, alias]
        size = self.rng.integers(1, leaves)
        (first, left), (second, right) = self.tree(size), self.tree(leaves - size)
        kind = self.pick(("", "LEFT", "LEFT", "RIGHT", "FULL"))
        on = self.near(left, right)
        if kind == "FULL" or self.rng.random() < 0.15:
            on = f"{self.pick(left)}.id = {self.pick(right)}.id + 3"
        return f"({first} {kind} JOIN {second} ON {on})", left + right

    def aggregation(self):
        text, aliases = self.tree(self.rng.integers(2, 4))

        def column():
            return f"{self.pick(aliases)}.{self.pick(('id', 'tenant', 'one'))}"

        functions = ("count", "count", "count", "count", "sum", "avg", "min")
        groups = [column() for _ in range(self.rng.integers(3))]
        results = [*groups, "count(*)", f"{self.pick(functions)}({column()})"]
        return f"SELECT {', '.join(results)} FROM {text} GROUP BY {', '.join(groups) or '()'}"

    def query(self):
        text, aliases = self.tree(self.rng.integers(2, 5))
        columns = [f"{alias}.{self.pick(NAMES)}" for alias in aliases * 2]
        if self.rng.random() < 0.3:
            order = f"n.v <-> {self.pick(aliases)}.v, n.id"
            columns.append(f"(SELECT id FROM b n ORDER BY {order} LIMIT 1)")
        partners = f"EXISTS (SELECT FROM b e WHERE {self.near(aliases, ['e'])})"
        missing = f"{self.pick(aliases)}.id IS NULL"
        tests = ("true", "true", self.key(aliases, aliases), missing, partners, f"NOT {partners}")
        return f"SELECT {', '.join(columns)} FROM {text} WHERE {self.pick(tests)}"
