"""Fits the model of main text to WCXB's development set, or judges the fitting by cross-validation.

    python training/main_text.py fit FOLDER      writes the model into the source
    python training/main_text.py judge FOLDER    prints the F1 on sites that a model was not fitted to

FOLDER holds WCXB's `html` and `ground-truth`. Only this script needs lightgbm and scikit-learn.
"""

import json
import random
import sys
import zlib
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

import lightgbm
import numpy
import wcxb
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from gleanery.page.text import blocks, boilerplate
from gleanery.page.text.classifier import context, features, model, words
from gleanery.page.text.classifier.outline import Outline
from gleanery.page.text.classifier.trees import Trees

FOLDS = 4
MIN_SITES = 12  # on which a word must occur to get a weight
MIN_WEIGHT = 0.03
REGULARISATION = 0.02
VARIANT_WEIGHT = 0.3
DOUBTED_WEIGHT = 0.2
FIRST = {"num_iterations": 40, "num_leaves": 24, "learning_rate": 0.18}
SECOND = {"num_iterations": 60, "num_leaves": 24, "learning_rate": 0.1}
BOOSTING = {
    "objective": "cross_entropy",
    "max_depth": 6,
    "min_data_in_leaf": 300,
    "feature_fraction": 0.4,
    "lambda_l2": 30,
    "max_bin": 63,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}
CREDIT = "Fitted by training/main_text.py to the development set of WCXB, by Murrough Foley, CC BY 4.0"

MAX_COLUMNS = 1_000_000
COLUMNS = {}  # the column of each table and word


class Example:
    """A page's blocks with their labels, as it is or in a variant that WCXB has too few of.

    A `foreign` page has no word that the model knows, and a `nameless` one has no telling class. A `short`
    one has only the start of its main text, and a `bare` one has that with little or nothing around it.
    """

    def __init__(self, page, variant=""):
        self.page, self.variant, self.is_doubted = page, variant, False
        body, self.declared = _prepared(page)
        found = blocks.read([body])
        self.shares = wcxb.main_shares(found, page.main_text)
        if variant in ("short", "bare"):
            chance = random.Random(page.name)
            main = [n for n, share in enumerate(self.shares) if share > 0.5][: 2 ** chance.randint(1, 5)]
            others = [n for n, share in enumerate(self.shares) if share <= 0.5]
            if variant == "bare":
                others = chance.sample(others, min(chance.choice([0, 0, 1, 3, 8]), len(others)))
                self.declared = dict.fromkeys(self.declared, "")
            kept = sorted(main + others)
            found, self.shares = [found[n] for n in kept], [self.shares[n] for n in kept]
        self.outline = Outline(found) if any(self.shares) else None
        if self.outline:
            self.is_judged = self.judged_blocks()
        if self.outline and not variant:
            self.name_values = _sparse(_name_values(self.outline))
            self.text_values = _sparse(_text_values(self.outline))

    def importance(self):
        """Return about how much a mistake on each block would take from the page's F1."""
        sizes = numpy.array(self.outline.sizes)
        weight = (VARIANT_WEIGHT if self.variant else 1) * (DOUBTED_WEIGHT if self.is_doubted else 1)
        return weight * 50 * (sizes + 20) / (sizes @ self.shares + 1500) * self.is_judged

    def judged_blocks(self):
        """Mark all blocks but those after the label's end that are marked up as most of the label is.

        The labels of long pages often stop early, which would teach the model to cut long texts short.
        """
        sizes, shares, kinds = map(numpy.array, (self.outline.sizes, self.shares, self.outline.kinds))
        labelled = numpy.bincount(kinds, sizes * shares)
        is_judged = numpy.ones(len(sizes), bool)
        last = numpy.flatnonzero(shares)[-1]
        alike = numpy.flatnonzero((labelled[kinds] > 0.2 * labelled.sum()) & (sizes > 100))
        is_judged[last + 1 : alike.max(initial=0) + 1] = (alike > last).sum() < 3
        return is_judged

    def doubt_label(self):
        """Doubt a label that leaves out much that looks like main text, as some stop halfway through it."""
        sizes, shares, chances = map(numpy.array, (self.outline.sizes, self.shares, self.columns["chance"]))
        self.is_doubted = sizes @ ((chances > 0.8) & (shares < 0.2)) > 0.6 * sizes @ shares

    def describe(self, weights):
        if self.variant in ("foreign", "short", "bare"):
            weights = words.WordWeights(weights.near, weights.around, {})
        if self.variant == "nameless":
            tags = (
                {word: table[word] for word in table if "<" in word}
                for table in (weights.near, weights.around)
            )
            weights = words.WordWeights(*tags, weights.text)
        self.columns = features.of_blocks(self.outline, self.declared, weights)


def _prepared(page):
    """Return the two arguments that the model takes for a page."""
    parsed = page.parse()
    declared = features.declarations(parsed)
    return boilerplate.pruned_body(parsed), declared


def examples_of(pages):
    variants = ("foreign", "nameless", "bare", "short", "foreign", "bare")
    examples = [
        Example(page, variant)
        for n, page in enumerate(pages)
        for variant in ("", variants[n % len(variants)])
    ]
    return [example for example in examples if example.outline]


def fit(examples):
    """Return a model. Each stage learns from what the one before it says of sites that it has not seen."""
    for example in examples:
        example.is_doubted = False
    for known, unseen in folds(examples, "inner"):
        weights = fit_weights(known)
        for example in unseen:
            example.describe(weights)
    all_weights = fit_weights(examples)
    first, in_context = fit_trees(examples, FIRST), {}
    for known, unseen in folds(examples, "inner"):
        trees = fit_trees(known, FIRST)
        in_context |= {one: context.of_blocks(one.outline, trees.chances(one.columns)) for one in unseen}
    for example in examples:
        example.columns |= in_context[example]
        example.doubt_label()
    return model.Model(all_weights, first, fit_trees(examples, SECOND))


def folds(examples, seed):
    """Yield ways to split examples into many and a few, with no site on both sides."""
    for fold in range(FOLDS):
        is_unseen = {example: _hash(example.page.site + seed) % 1009 % FOLDS == fold for example in examples}
        yield [one for one in examples if not is_unseen[one]], [one for one in examples if is_unseen[one]]


def fit_weights(examples):
    examples = [example for example in examples if not example.variant]
    near, around = _regression(examples, [example.name_values for example in examples], ("near", "around"))
    (text,) = _regression(examples, [example.text_values for example in examples], ("text",))
    return words.WordWeights(near, around, text)


def _name_values(outline):
    """Return for each block what `WordWeights.of_containers` multiplies the weight of each word by."""
    values = {None: {}}
    for container in outline.containers:
        inherited = values[container.parent].items()
        own = {key: value * (words.NEARNESS if key[0] == "near" else 1) for key, value in inherited}
        share = words.distinctness(container, outline)
        for word in words.name_words(words.name_of(container)) if share else ():
            for key in (("near", word), ("around", word)):
                own[key] = own.get(key, 0) + share
        values[container] = own
    return [values[block.innermost] for block in outline.blocks]


def _text_values(outline):
    return [{("text", word): 1 for word in words.text_words(block.text)} for block in outline.blocks]


def _sparse(rows):
    """Return dicts as a matrix, in which each key has the same column throughout the script."""
    columns = [COLUMNS.setdefault(key, len(COLUMNS)) for row in rows for key in row]
    values = [value for row in rows for value in row.values()]
    starts = numpy.cumsum([0, *map(len, rows)])
    return sparse.csr_matrix((values, columns, starts), (len(rows), MAX_COLUMNS), "float32")


def _regression(examples, matrices, tables):
    """Return the weights of a logistic regression, for the words that many sites use."""
    on_site = defaultdict(set)
    for example, matrix in zip(examples, matrices, strict=True):
        on_site[example.page.site].update(numpy.unique(matrix.indices).tolist())
    sites = Counter(column for columns in on_site.values() for column in columns)
    common = sorted(key for key, column in COLUMNS.items() if sites[column] >= MIN_SITES)
    regression = LogisticRegression(C=REGULARISATION, solver="liblinear", random_state=0).fit(
        sparse.vstack(matrices)[:, [COLUMNS[key] for key in common]],
        numpy.concatenate([example.shares for example in examples]) > 0.5,
        numpy.concatenate([example.importance() for example in examples]),
    )
    weights = dict(zip(common, regression.coef_[0].round(2).tolist(), strict=True))
    return [
        {
            word: weight
            for (table, word), weight in weights.items()
            if table == name and abs(weight) >= MIN_WEIGHT
        }
        for name in tables
    ]


def fit_trees(examples, settings):
    names = list(examples[0].columns)
    data = lightgbm.Dataset(
        numpy.hstack([numpy.array([one.columns[name] for name in names], "float32") for one in examples]).T,
        numpy.concatenate([example.shares for example in examples]),
        weight=numpy.concatenate([example.importance() for example in examples]),
    )
    fitted = lightgbm.train(BOOSTING | settings, data).dump_model()["tree_info"]
    return Trees([_tree(tree["tree_structure"], names) for tree in fitted])


def _tree(node, names):
    if "leaf_value" in node:
        return round(node["leaf_value"], 3)
    branches = (_tree(node[side], names) for side in ("left_child", "right_child"))
    return [names[node["split_feature"]], float(f"{node['threshold']:.4g}"), *branches]


def _hash(text):
    return zlib.crc32(text.encode())


def write(fitted):
    """Write the model with a line for each tree."""
    weights = {name: getattr(fitted.weights, name) for name in ("near", "around", "text")}
    parts = [f'"credit": "{CREDIT}"', f'"weights": {json.dumps(weights)}']
    for name, trees in (("first", fitted.first), ("second", fitted.second)):
        lines = ",\n".join(json.dumps(tree, separators=(",", ":")) for tree in trees.trees)
        parts.append(f'"{name}": [\n{lines}\n]')
    Path(model.__file__).with_suffix(".json").write_text("{\n" + ",\n".join(parts) + "\n}\n")


def judge(pages):
    """Print the mean F1 of each kind of page, by models that were fitted without the page's site."""
    examples, scores = examples_of(pages), defaultdict(list)
    for known, _ in folds(examples, "outer"):
        fitted, seen = fit(known), {example.page.site for example in known}
        for page in (page for page in pages if page.site not in seen and page.name not in scores):
            text = "\n".join(block.text for block in fitted.main_blocks(*_prepared(page)))
            scores[page.name] = wcxb.f1(text, page.main_text)
    for kind in sorted({page.kind for page in pages}):
        print(f"{kind}: {mean(scores[page.name] for page in pages if page.kind == kind):.3f}")
    print(f"all {len(scores)} pages: {mean(scores.values()):.3f}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["fit", folder]:
            write(fit(examples_of(wcxb.load(Path(folder)))))
        case ["judge", folder]:
            judge(wcxb.load(Path(folder)))
        case _:
            sys.exit(__doc__)
