"""The sandbox's node:assert against Node's own, on the values where ports of it go wrong."""

from tests.sandbox.javascript.node import assert_same_as_node, project

PAIRS = """
NaN, NaN
0, -0
1, "1"
1n, 1
null, undefined
[NaN], [NaN]
[0], [-0]
[1, , 3], [1, undefined, 3]
[], {}
Object.assign([1], { a: 1 }), [1]
{ a: 1, b: 2 }, { b: 2, a: 1 }
{ a: undefined }, {}
{ a: undefined }, { b: undefined }
{ a: 1 }, Object.defineProperty({ b: 1 }, "a", { value: 1 })
{ a: { b: [1] } }, { a: { b: ["1"] } }
{ [Symbol.iterator]: 1 }, { [Symbol.iterator]: 2 }
Object.create(null), {}
new (class A {})(), {}
new (class A {})(), new (class A {})()
new Set([1, 2]), new Set([2, 1])
new Set([1]), new Set(["1"])
new Set([NaN]), new Set([NaN])
new Set([{ a: 1 }, { a: 1 }]), new Set([{ a: 1 }, { a: 2 }])
new Set([1]), [1]
new Map([[1, 2], [3, 4]]), new Map([[3, 4], [1, 2]])
new Map([[1, 2]]), new Map([[1, 3]])
new Map([[{}, [1]]]), new Map([[{}, [1]]])
new Map([[1, 0]]), new Map([[1, -0]])
new Map(), new Set()
new Date(0), new Date(0)
new Date(0), new Date(1)
/a/g, /a/g
/a/g, /a/i
/a/g, Object.assign(/a/g, { lastIndex: 1 })
new Error("a"), new Error("a")
new Error("a"), new Error("b")
new Error("a"), new TypeError("a")
new Error("a", { cause: 1 }), new Error("a", { cause: 2 })
new AggregateError([1]), new AggregateError([2])
new URL("file:///a"), new URL("file:///a")
new URL("file:///a"), new URL("file:///b")
new Blob(["a"]), new Blob(["a"])
new Blob(["a"]), new Blob(["b"])
new Blob(["a"]), new Blob(["bb"])
new Blob([]), new Blob([], { type: "a/b" })
new Set([new File(["a"], "f")]), new Set([new File(["bb"], "f")])
form("a"), form("a")
form("a"), form("b")
new Response(), new Response()
new Response(), new Response("a")
new Response(), new Response(null, { status: 404 })
new Response(null, { headers: { a: 1 } }), new Response(null, { headers: { a: 2 } })
new Request("file:///a"), new Request("file:///b")
new Request("file:///a"), new Request("file:///a", { method: "PUT" })
new Event("a"), new Event("b")
new CustomEvent("a", { detail: 1 }), new CustomEvent("a", { detail: 2 })
new AbortController().signal, new AbortController().signal
new AbortController().signal, AbortSignal.abort()
new TextDecoder(), new TextDecoder()
new TextDecoder(), new TextDecoder("utf-16le")
new Number(1), new Number(2)
new String("a"), "a"
new Uint8Array([1]), new Uint8Array([1])
new Uint8Array([1]), new Uint8Array([2])
new Uint8Array([1]), new Int8Array([1])
new Float64Array([0]), new Float64Array([-0])
new Uint8Array([1]).buffer, new Uint8Array([2]).buffer
() => {}, () => {}
loop(1), loop(1)
loop(1), loop(2)
"""
COMPARISONS = ("equal", "notEqual", "strictEqual", "deepEqual", "deepStrictEqual", "notDeepStrictEqual")

CALLS = """
assert(0)
assert.ok("")
assert.ok([])
assert.ifError(null)
assert.ifError(0)
assert.equal(1)
assert.strict.equal(1, "1")
assert.strict.deepEqual([1], ["1"])
strict(1)
equal(1, "1")
assert.match("abc", /b/)
assert.match("abc", /d/)
assert.match(1, /1/)
assert.doesNotMatch("abc", /b/)
assert.throws(() => {})
assert.throws(boom)
assert.throws(boom, TypeError)
assert.throws(boom, RangeError)
assert.throws(boom, class Mine extends Error {})
assert.throws(boom, /^TypeError: boom$/)
assert.throws(boom, /other/)
assert.throws(boom, "boom")
assert.throws(() => assert.throws(boom, "boom"), /"error.message" argument is ambiguous. The error message/)
assert.throws(boom, { name: "TypeError", message: /oo/, code: 7 })
assert.throws(boom, { code: "7" })
assert.throws(boom, { missing: undefined })
assert.throws(boom, new TypeError("boom"))
assert.throws(boom, new Error("boom"))
assert.throws(boom, (error) => error.code === 7)
assert.throws(boom, (error) => error.code)
assert.throws(() => { throw "text"; }, /text/)
assert.throws(() => assert.throws(boom, RangeError), assert.AssertionError)
assert.throws(() => assert.strictEqual(1, 2), { code: "ERR_ASSERTION", actual: 1, expected: 2 })
assert.throws(() => assert.ok(0, new RangeError()), RangeError)
assert.doesNotThrow(boom)
assert.doesNotThrow(() => {})
assert.rejects(async () => boom(), { code: 7 })
assert.rejects(async () => boom(), RangeError)
assert.rejects(async () => {})
assert.rejects(boom)
assert.rejects(() => 1)
assert.rejects(Promise.reject(new Error("a")), /a/)
assert.doesNotReject(async () => boom())
assert.doesNotReject(sleep(1))
"""
SETUP = """
import strict, { equal } from "node:assert/strict";
const loop = (value) => { const node = { value }; node.next = node; return node; };
const form = (value) => { const data = new FormData(); data.set("key", value); return data; };
const boom = () => { throw Object.assign(new TypeError("boom"), { code: 7 }); };
"""


async def test_every_assertion_gives_nodes_verdict(runner, tmp_path):
    calls = [f"assert.{name}({pair})" for pair in PAIRS.strip().splitlines() for name in COMPARISONS]
    calls += CALLS.strip().splitlines()
    source = SETUP + "".join(f"test({call!r}, () => {call});\n" for call in calls)
    run = await assert_same_as_node(runner, project(source), tmp_path)
    assert len(run.results) == len(calls)
    assert run.passing > 100 < run.counts["failed"]
