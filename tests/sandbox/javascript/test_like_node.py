"""Small projects whose every verdict must be that of real `node --test`."""

import json

import pytest

from pocket_agent.demos import load_demo
from pocket_agent.languages import LANGUAGES
from tests.sandbox.javascript.node import assert_same_as_node, project, run_node

pytestmark = pytest.mark.slow

TESTS = {
    "plain, async and callback tests": """
        test("passes", () => {});
        test("throws", () => { throw new Error("no"); });
        test("throws nothing much", () => { throw undefined; });
        test("waits", async () => { await sleep(5); assert.ok(false); });
        test("rejects", () => Promise.reject());
        test("done", (t, done) => { setTimeout(done, 1); });
        test("done with an error", (t, done) => { setImmediate(() => done(new Error("no"))); });
        test("throws in a timer", (t, done) => { setTimeout(() => { assert.fail(); done(); }); });
        test("done and a promise", async (t, done) => { done(); });
        test("done twice", (t, done) => { done(); done(); });
        test("own timeout", { timeout: 10 }, () => sleep(100));
        test("no function");
        test(function named() {});
        test(() => {});
        test("twice", () => {}); test("twice", () => assert.fail()); test("a::b > c ✓", () => {});
        test("eval", () => assert.equal(new Function("return 1")() + eval("1"), 2));
    """,
    "tests that are switched off": """
        test("passes", () => {});
        test.skip("skip", () => assert.fail());
        it("option", { skip: "why" }, () => assert.fail());
        test("not skipped", { skip: false }, () => {});
        test("inside", (t) => t.skip());
        test.todo("todo");
        test("failing todo", { todo: true }, () => assert.fail());
        test("todo inside", (t) => { t.todo(); assert.fail(); });
        describe.skip("suite", () => { throw new Error("never called"); });
    """,
    "only, which hides nothing": """
        test.only("chosen", () => {});
        test("other", () => assert.fail());
        test("skips and then fails", (t) => { t.skip(); assert.fail(); });
    """,
    "suites": """
        describe("a", () => { it("one", () => {}); suite("b", () => { it("two", () => assert.fail()); }); });
        describe("slow", async () => {
          await sleep(9); it("x", () => {}); describe("in", () => it("y", () => {}));
        });
        describe("quick", async () => { it("w", () => {}); await sleep(1); it("z", () => {}); });
        describe("empty", () => {});
    """,
    "subtests": """
        test("good", async (t) => {
          for (const n of "ab") await t.test(n, (t) => t.test("deep", () => sleep(1)));
        });
        test("bad", async (t) => { await t.test("a", () => assert.fail()); await t.test("b", () => {}); });
        test("global", async () => {
          await test("a", () => {}); await describe("s", () => { it("b", () => {}); });
        });
        test("todo", (t) => t.test("a", { todo: true }, () => assert.fail()));
        test("all", (t) => Promise.all([t.test("a", () => sleep(2)), t.test("b", () => {})]));
        test("planned", (t) => { t.plan(2); t.assert.ok(1); t.assert.equal(1, 1); });
        test("off plan", (t) => { t.plan(2); t.assert.ok(1); });
    """,
    "the order of hooks": """
        const log = [];
        before(() => { log.push("root"); });
        describe("outer", () => {
          log.push("body");
          before(async () => { await sleep(1); log.push("before"); });
          after(() => log.push("after"));
          beforeEach((t) => log.push(`+${t.name}`));
          afterEach((t, done) => { log.push(`-${t.name}`); done(); });
          it("a", async (t) => { t.after(() => log.push("own")); await t.test("b", () => {}); });
          it.skip("skipped", () => {});
          describe("inner", () => {
            beforeEach(() => log.push("(")); afterEach(() => log.push(")"));
            it("c", () => assert.fail());
          });
        });
        test("order", () => assert.equal(log.join(" "), "root body before +a +b -b -a own +c ( ) -c after"));
    """,
    "hooks that fail": """
        describe("before", () => {
          before(() => assert.fail()); it("a", () => {}); describe("in", () => it("b", () => {}));
        });
        describe("beforeEach", () => { beforeEach(() => assert.fail()); it("a", () => {}); });
        describe("afterEach", () => { afterEach(() => assert.fail()); it("a", () => {}); });
        test("after", (t) => t.after(() => assert.fail()));
        test("passes", () => {});
    """,
    "tests that are awaited or declared late": """
        let count = 0;
        await test("first", async () => { await sleep(1); count++; });
        assert.equal(count, 1);
        await describe("suite", () => { it("second", () => { count++; }); });
        await sleep(1);
        test("third", () => assert.equal(count, 2));
        test("fourth", () => assert.fail());
    """,
    "an error after the last test": """
        test("leaves a timer", () => { setTimeout(() => assert.fail(), 20); });
    """,
    "timers and process": """
        import { setTimeout as wait } from "node:timers/promises";
        import process from "node:process";
        const ticker = setInterval(() => {}, 5);
        after(() => clearInterval(ticker));
        setTimeout(() => assert.fail(), 60_000).unref();
        test("clears", () => { clearTimeout(setTimeout(() => assert.fail())); });
        test("waits", async () => assert.equal(await wait(1, "value"), "value"));
        test("aborts", () =>
          assert.rejects(wait(9e3, 0, { signal: AbortSignal.abort() }), { name: "AbortError" }));
        test("ticks", (t, done) => process.nextTick(done));
        test("has an environment", () => assert.equal(global.process.env.NO_SUCH_NAME, undefined));
        test("handles a rejection", async () => {
          const p = Promise.reject(1); await null; await p.catch(() => {});
        });
    """,
    "globals that only a browser has, and crypto": """
        for (const name of ["location", "navigator", "self", "indexedDB", "isSecureContext"]) {
          test(name, () => {
            const mine = {};
            globalThis[name] = mine;
            assert.ok(eval(name) === mine);
            delete globalThis[name];
            assert.ok(globalThis[name] !== mine);
          });
        }
        test("randomUUID", () => {
          const ids = new Set(Array.from({ length: 200 }, () => crypto.randomUUID()));
          assert.equal(ids.size, 200);
          const form = /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/;
          for (const id of ids) assert.match(id, form);
        });
        test("mocked", (t) => {
          t.mock.method(crypto, "randomUUID", () => "id");
          t.mock.method(crypto.subtle, "digest", () => "hash");
          assert.deepEqual([crypto.randomUUID(), crypto.subtle.digest()], ["id", "hash"]);
        });
    """,
    "mocks": """
        const shop = { price: (n) => n, get open() { return true; } };
        test("fn", (t) => {
          const add = t.mock.fn((a, b) => a + b);
          add.mock.mockImplementationOnce(() => 0);
          assert.deepEqual([add(1, 2), add(1, 2), add.mock.callCount()], [0, 3, 2]);
          assert.deepEqual([add.mock.calls[1].arguments, add.mock.calls[1].result], [[1, 2], 3]);
        });
        test("times", () => {
          const f = mock.fn(() => 1, () => 2, { times: 2 }); assert.deepEqual([f(), f(), f()], [2, 2, 1]);
        });
        test("method", (t) => {
          t.mock.method(shop, "price", () => 9);
          t.mock.getter(shop, "open", () => false);
          assert.deepEqual([shop.price(1), shop.open, shop.price.mock.calls[0].this], [9, false, shop]);
        });
        test("restored", () => assert.deepEqual([shop.price(1), shop.open], [1, true]));
        test("console", (t) => {
          t.mock.method(console, "log", () => {});
          console.log(1);
          assert.equal(console.log.mock.callCount(), 1);
        });
        test("not a method", (t) => { t.mock.method(shop, "nothing"); });
    """,
}

PROJECTS = {
    "files that share nothing": {
        "state.js": "export const seen = [];",
        **{
            f"{name}.test.js": """+import { seen } from "./state.js";
                test("fresh", () =>
                  assert.deepEqual([seen, globalThis.left, [].left], [[], undefined, undefined]));
                test("litters", () => { seen.push(1); globalThis.left = Array.prototype.left = 1; });"""
            for name in "ab"
        },
    },
    "files that do not load, and scripts": {
        "good.test.js": '+test("passes", () => {});',
        "throws.test.js": '+test("never", () => {}); throw new Error("no");',
        "syntax.test.js": "let let = ;",
        "missing.test.js": 'import "./nowhere.js";',
        "export.test.js": 'import { nothing } from "./lib.js";',
        "json.test.js": 'import data from "./package.json";',
        "script.test.js": 'import assert from "assert"; assert.ok(true);',
        "red-script.test.js": 'import assert from "assert"; assert.ok(false);',
        "exit-code.test.js": "process.exitCode = 1;",
        "lib.js": "export const something = 1;",
    },
    "modules": {
        "package.json": json.dumps(
            {
                "name": "shop",
                "type": "module",
                "exports": {".": {"require": "./none.cjs", "import": "./src/index.js"}},
                "imports": {"#src/*": "./src/*.js"},
            }
        ),
        "src/index.js": '#!/usr/bin/env node\nexport * from "./count.js"; export * as all from "./count.js"',
        "src/count.js": '\ufeffexport let n = await 0\r\nexport const up = () => n++; export { n as "a b" }',
        "src/é #1.mjs": "export default import.meta.url.split('/').at(-1);",
        "data.json": '{"__proto__": 1, "list": [1]}',
        "it.test.js": """+import { n, up, all, "a b" as spaced } from "shop";
            import * as count from "#src/count";
            import name from "./src/é %231.mjs";
            import data from "./data.json" with { type: "json" };
            // import nothing from "./comment.js";
            const text = `import x from "./string.js"; ${/import("x")/.source}`;
            test("live", () => { up(); assert.deepEqual([n, spaced, all === count], [1, 1, true]); });
            test("read only", () => assert.throws(() => { n = 5; }, TypeError));
            test("meta", () => assert.equal(name, "%C3%A9%20%231.mjs"));
            test("json", () => assert.deepEqual(Object.keys(data), ["__proto__", "list"]));
            test("dynamic", async () => assert.equal(await import(`./src/${"count"}.js`), count));
            test("by URL", async () =>
              assert.equal(await import(new URL("src/count.js", import.meta.url)), count));
            test("query", async () => assert.equal((await import("./src/count.js?again")).n, 0));
            test("missing", () => assert.rejects(import("./none.js"), { code: "ERR_MODULE_NOT_FOUND" }));
            test("top this", () => assert.equal(this, undefined));""",
    },
    "import cycles": {
        "log.js": "export const log = []; export default 7;",
        "a.js": """import { log } from "./log.js"
            import B, { early, peek, Shape as Other, name as nameB } from "./b.js"
            import * as index from "./index.js"
            export let count = 0, { name, list: [first = 1] } = { name: "a", list: [] }
            export function hoisted() { return "hoisted" }
            export const bump = () => { ({ count } = { count: count + 1 }) }
            export class Shape { static self = () => Shape }
            export default function () { return { early, seen: peek(), name, nameB, Other, B, index } }
            log.push("a")""",
        "b.js": """import a, { count, hoisted as lifted, name as nameA } from "./a.js";
            import seven, { log } from "./log.js";
            export const name = "b", early = [lifted(), typeof a];
            export class Shape extends Error {}
            function hoisted() { const count = "shadow"; return count; }
            try { nameA; } catch (error) { log.push(error.name); }
            export const peek = () => [count, hoisted(), hoisted.name];
            export default (seven + 1)
            await log.push("b");""",
        "index.js": 'export * from "./a.js"; export { default as b } from "./b.js"; export * from "./log.js"',
        "self.js": 'import * as me from "./self.js"; export const x = 1; export default class { y = me.x }',
        "it.test.js": """+import a, { bump, count, Shape } from "./a.js";
            import * as index from "./index.js";
            import Self from "./self.js";
            test("order", () => assert.deepEqual(index.log, ["ReferenceError", "b", "a"]));
            test("hoisting", () => assert.deepEqual(a().early, ["hoisted", "function"]));
            test("live", () => {
              bump();
              assert.deepEqual([count, index.count, a().index.count], [1, 1, 1]);
              assert.deepEqual(a().seen, [1, "shadow", "hoisted"]);
            });
            test("same names", () => {
              const { name, nameB, Other, B } = a();
              assert.deepEqual([name, nameB, Other.name, Shape.name], ["a", "b", "Shape", "Shape"]);
              assert.deepEqual([B, a.name], [8, "default"]);
              assert.ok(Other !== Shape && Shape.self() === Shape);
            });
            test("stars", () =>
              assert.equal(Object.keys(index).join(), "Shape,b,bump,count,first,hoisted,log,name"));
            test("itself", () => assert.equal(new Self().y, 1));""",
    },
}


@pytest.mark.parametrize("name", TESTS)
async def test_a_test_file_gets_nodes_verdicts(runner, tmp_path, name):
    await assert_same_as_node(runner, project(TESTS[name]), tmp_path)


@pytest.mark.parametrize("name", PROJECTS)
async def test_a_project_gets_nodes_verdicts(runner, tmp_path, name):
    run = await assert_same_as_node(runner, project(PROJECTS[name]), tmp_path)
    assert run.green == (name != "files that do not load, and scripts")


async def test_the_demo_gets_nodes_verdicts(runner, tmp_path):
    run = await assert_same_as_node(runner, load_demo("javascript"), tmp_path)
    assert run.headline == "7 / 11 passing"


async def test_a_project_needs_no_package_json(runner, tmp_path):
    files = {"a.test.mjs": '+test("a", () => {});'}
    assert (await assert_same_as_node(runner, project(files, manifest=False), tmp_path)).green
    assert (await runner.run_tests(project({"a.test.js": files["a.test.mjs"]}, manifest=False))).green


async def test_the_files_that_node_finds_are_run_and_are_protected(runner, tmp_path):
    found = ["test.js", "a.test.mjs", "src/b-test.js", "c_test.js", "test-d.js", "src/test/deep/e.js"]
    others = ["tests/f.js", "latest.js", "testing.js", "g.spec.js", "node_modules/h/i.test.js", "j.test.txt"]
    sample = project(dict.fromkeys(found + others, '+test("t", () => {});'))
    run = await assert_same_as_node(runner, sample, tmp_path)
    assert sorted(result.name for result in run.results) == sorted(f"{path}::t" for path in found)
    assert all(LANGUAGES["javascript"].is_test_file(path) for path in found)
    assert [note.split()[0] for note in run.notes] == ["g.spec.js"]


@pytest.mark.parametrize(
    "source",
    [
        'describe("s", () => { after(() => assert.fail()); it("a", () => {}); });',
        'describe("s", () => { it("a", () => {}); assert.fail(); }); test("b", () => {});',
        'after(() => assert.fail()); test("a", () => {});',
        'test("a", () => { Promise.reject(new Error("no")); });',
        'Promise.reject(new Error("no")); test("a", () => {});',
        'test("a", () => { assert.rejects(sleep(5)); });',
        'test("a", (t) => { t.test("not awaited", async () => { await sleep(20); assert.fail(); }); });',
        'test("a", () => {}); setTimeout(() => test("late", () => assert.fail()), 20);',
    ],
)
async def test_a_failure_that_node_files_elsewhere_is_red_in_both(runner, tmp_path, source):
    _, green = await run_node(project(source), tmp_path)
    run = await runner.run_tests(project(source))
    assert not green
    assert any(result.red for result in run.results)
