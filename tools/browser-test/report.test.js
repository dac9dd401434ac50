import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { after, test } from "node:test";

import { layOut } from "../irtool/report/page/layout.js";
import { launch, report } from "./browser.js";

const SQUARES = "examples/squares.ir";
const browser = await launch();
after(() => browser.close());

/** Opens a page. The test fails if that logs an error or asks for anything but itself. */
async function open(context, address) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 800 } });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || faults.push(request.url()));
  context.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(address);
  return page;
}

async function texts(page, selector) {
  await page.locator(selector).first().waitFor({ state: "attached" });
  return (await page.locator(selector).allTextContents()).map((text) => text.trim());
}

/** The text of the line that has the marker. */
async function markedLine(page) {
  const marker = page.locator("section > .listing .marker:not([hidden])");
  const row = await marker.evaluate((it) => it.offsetTop / it.offsetHeight);
  return (await texts(page, `section > .listing [data-row="${row}"]`))[0];
}

const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const edges = (page) => page.locator(".edge").evaluateAll((all) => all.map((edge) => edge.dataset.edge));

test("the overview has the time and size of each pass", async (context) => {
  const page = await open(context, report([SQUARES, "-p", "mem2reg,dce"]));
  const [name, runs, changes, time, , growth] = await texts(page, "tbody tr:first-child td");
  assert.deepEqual([name, runs, changes, growth], ["mem2reg", "2", "1", "−4"]);
  assert.match(time, /^[\d.]+ [µm]?s$/);
  await page.getByLabel("Find a function").fill("squ");
  assert.deepEqual(await texts(page, "#functions code"), ["squares"]);
});

test("a function is stepped through the passes that changed it", async (context) => {
  const page = await open(context, report([SQUARES, "-p", "dce,mem2reg,loop-rotate"]));
  await page.locator("#functions").getByText("squares").click();
  assert.deepEqual(await texts(page, ".steps b"), ["input", "mem2reg", "loop-rotate"]);
  await page.keyboard.press("ArrowLeft");
  await page.locator("header", { hasText: "after step 2, mem2reg" }).waitFor();
  assert.ok((await texts(page, ".removed")).includes("%sum = alloca i64"));
  assert.ok((await texts(page, ".added")).some((line) => line.includes("= phi i64 [0, entry], [%new, body]")));
  await press(page, "IR");
  assert.ok(!(await texts(page, ".row")).join().includes("alloca"));
  await page.reload();
  assert.deepEqual(await texts(page, ".steps [aria-current] b"), ["mem2reg"]);
});

test("the control flow and the dominator tree are drawn", async (context) => {
  const page = await open(context, `${report([SQUARES])}#name=squares`);
  assert.deepEqual(await texts(page, ".block text:not(.detail)"), ["entry", "loop", "body", "done"]);
  assert.deepEqual(await edges(page), ["0 1", "1 2", "1 3", "2 1"]);
  assert.equal(await page.locator(".edge.back").getAttribute("data-edge"), "2 1");
  await press(page, "Dominator tree");
  assert.deepEqual(await edges(page), ["0 1", "1 2", "1 3"]);
  await page.locator(".block", { hasText: "body" }).click();
  assert.deepEqual(await texts(page, ".row .lit"), ["body", "body", "body"]);
});

test("a click lights up the uses of a value", async (context) => {
  const page = await open(context, `${report([SQUARES])}#name=squares`);
  await page.locator('[data-name="%i"]').first().click();
  assert.deepEqual(await texts(page, ".row .lit"), Array(5).fill("%i"));
  assert.deepEqual(await texts(page, ".block.lit text:not(.detail)"), ["loop", "body"]);
  assert.match(await page.getByRole("status").textContent(), /%i has 4 uses/);
  await page.keyboard.press("Escape");
  assert.equal(await page.locator(".lit").count(), 0);
});

test("a run adds counts, traces and machine code", async (context) => {
  const address = report([SQUARES, "-p", "mem2reg", "-engine=trace", "-trace-threshold=2"]);
  const page = await open(context, `${address}#name=squares`);
  assert.deepEqual(await texts(page, ".count"), ["×1", "×11", "×10", "×1"]);
  await press(page, "Machine code");
  assert.match(await page.locator(".assembly").textContent(), /imul/);
  await press(page, "Traces");
  assert.deepEqual((await texts(page, ".traces td")).slice(2, 4), ["done in @squares", "1"]);
  assert.match((await texts(page, ".traces .row"))[0], /func @squares\.trace0/);
});

test("a miscompile leads to its step", async (context) => {
  const passes = "mem2reg,exec<sed s/mul/add/>,dce";
  const page = await open(context, report([SQUARES, "-p", passes, "-check-each"], { status: 1 }));
  await page.getByText("Go to @squares").click();
  assert.deepEqual(await texts(page, ".steps .blamed[aria-current] b"), ["exec"]);
  assert.deepEqual(await texts(page, ".added .differs"), ["add"]);
});

test("the exact name of a function opens that one", async (context) => {
  const input = ["get_more", "forget", "get"].map((name) => `func @${name}() {\n ret\n}`).join("\n");
  const page = await open(context, report(["-"], { input }));
  await page.getByLabel("Find a function").fill("get");
  await page.keyboard.press("Enter");
  assert.deepEqual(await texts(page, "header h1"), ["@get"]);
});

test("the overview leads to the hottest function and block", async (context) => {
  const page = await open(context, report([SQUARES, "-p", "mem2reg", "-run"]));
  await page.getByText("body in @squares").click();
  assert.deepEqual(await texts(page, ".block.lit text:not(.detail)"), ["body"]);
  await press(page, "Hottest");
  assert.equal(await markedLine(page), "loop:×11");
  await page.goBack();
  await page.locator("article").getByText("@squares", { exact: true }).click();
  assert.deepEqual(await texts(page, ".block.lit text:not(.detail)"), ["loop"]);
});

test("a value stays lit in another tab, and at another step", async (context) => {
  const page = await open(context, `${report([SQUARES, "-p", "mem2reg", "-run"])}#name=squares`);
  await page.locator('[data-name="%square"]').first().click();
  for (const tab of ["IR", "Machine code", "Diff"]) {
    await press(page, tab);
    assert.ok((await texts(page, ".row .lit")).length >= 2, tab);
  }
  await page.keyboard.press("ArrowLeft");
  await page.locator("header", { hasText: "as it was read" }).waitFor();
  assert.deepEqual(await texts(page, ".row .lit"), ["%square", "%square"]);
});

test("only the blocks that a step touched are marked", async (context) => {
  const input = `func @f(%c: i1) {\nentry:\n br %c, a, b\na:\n ret\ndead:\n ret\nb:\n %x = add i8 1, 2\n ret\n}`;
  const page = await open(context, `${report(["-", "-p", "dce"], { input })}#name=f`);
  assert.deepEqual(await texts(page, ".block.changed text:not(.detail)"), ["b"]);
});

test("the time of a module pass is not a function's", async (context) => {
  const page = await open(context, `${report([SQUARES, "-p", "mem2reg,inline"])}#name=main`);
  assert.match((await texts(page, ".steps a")).at(-1), /^inline.*whole module$/);
});

test("a call is followed at the same step, and Back returns to it", async (context) => {
  const padding = Array.from({ length: 300 }, (_, n) => ` store i8 ${n % 100}, %p\n`).join("");
  const input = `func @callee() {\n %x = add i8 1, 2\n ret\n}
    func @caller(%p: ptr) {\n${padding} call void @callee()\n %x = add i8 1, 2\n ret\n}`;
  const page = await open(context, `${report(["-", "-p", "dce"], { input })}#name=caller&step=0`);
  const scrolled = () => page.locator(".listing").evaluate((listing) => listing.scrollTop);
  await page.keyboard.press("End");
  await page.waitForFunction(() => {
    const { scrollTop, clientHeight, scrollHeight } = globalThis.document.querySelector(".listing");
    return scrollTop > 0 && scrollTop + clientHeight >= scrollHeight - 1;
  });
  const place = await scrolled();
  await page.locator(".row a", { hasText: "@callee" }).click();
  await page.locator("header", { hasText: /@callee.*as it was read/ }).waitFor();
  await page.goBack();
  await page.locator("header", { hasText: /@caller.*as it was read/ }).waitFor();
  assert.equal(await scrolled(), place);
  assert.equal(await markedLine(page), "call void @callee()");
});

test("zooming keeps what is under the pointer, and lasts through the steps", async (context) => {
  const page = await open(context, `${report([SQUARES, "-p", "mem2reg"])}#name=squares`);
  for (let count = 0; count < 8; count++) await press(page, "+");
  const box = page.locator(".block", { hasText: "loop" }).locator("rect");
  await box.scrollIntoViewIfNeeded();
  const before = await box.boundingBox();
  const [x, y] = [before.x + before.width / 2, before.y + before.height / 2].map(Math.round);
  await page.locator(".drawing").dispatchEvent("wheel", { ctrlKey: true, deltaY: -1, clientX: x + 150, clientY: y + 90 });
  const after = await box.boundingBox();
  assert.ok(Math.abs(after.x + after.width / 2 - (x - 15)) < 3 && Math.abs(after.y + after.height / 2 - (y - 9)) < 3);
  const scale = () => page.locator(".drawing svg").evaluate((it) => it.getScreenCTM().a.toFixed(1));
  const zoomed = await scale();
  await page.keyboard.press("ArrowLeft");
  await page.locator("header", { hasText: "as it was read" }).waitFor();
  assert.equal(await scale(), zoomed);
});

test("a click on a block finds its machine code", async (context) => {
  const page = await open(context, `${report([SQUARES, "-p", "mem2reg", "-run"])}#name=squares`);
  await press(page, "Machine code");
  await page.locator(".block", { hasText: "body" }).click();
  assert.match(await markedLine(page), /^(#|\/\/) body:×10$/);
});

test("the exits of a trace lead to their blocks", async (context) => {
  const page = await open(context, `${report([SQUARES, "-p", "mem2reg", "-engine=trace", "-trace-threshold=2"])}#name=squares`);
  await press(page, "Traces");
  assert.equal((await texts(page, ".traces .aside"))[0], "goes on at done in @squares");
  await page.locator(".traces .aside a").first().click();
  assert.match(await markedLine(page), /^done:/);
});

test("of a long trace, only what is in sight is drawn", async (context) => {
  const block = (n) => `b${n}:\n %c${n} = icmp eq i32 %i, ${5000 + n}\n br %c${n}, out${n}, b${n + 1}\nout${n}:\n ret i32 ${n}\n`;
  const input = `func @main() -> i32 nonssa {\nentry:\n jump b0\n${Array.from({ length: 150 }, (_, n) => block(n)).join("")}
    b150:\n %i = add i32 %i, 1\n jump b0\n}`;
  const page = await open(context, `${report(["-", "-engine=trace", "-trace-threshold=2"], { input })}#name=main`);
  await press(page, "Traces");
  assert.ok((await texts(page, ".traces .row")).length <= 200);
  assert.equal(await page.locator(".traces tbody tr").count(), 20);
  await page.getByText("Show all").click();
  assert.ok((await page.locator(".traces tbody tr").count()) >= 150);
});

test("a step that leaves invalid IR has a link, and shows what it left", async (context) => {
  const faulty = `-load-pass-plugin=${join(dirname(process.env.IRTOOL), "libfaulty.so")}`;
  const page = await open(context, report([SQUARES, faulty, "-p", "mem2reg,dangle"], { status: 1 }));
  await page.getByText("Go to @main").click();
  assert.deepEqual(await texts(page, ".steps .blamed[aria-current] b"), ["faulty::dangle"]);
  assert.equal((await texts(page, ".removed")).length, 1);
});

test("a run that traps says so", async (context) => {
  const input = "func @main() -> i32 {\n %x = sdiv i32 1, 0\n ret i32 %x\n}";
  const page = await open(context, report(["-", "-run"], { input, status: 134 }));
  assert.match((await texts(page, ".fault"))[0], /stopped with an error[^]*division by zero in `@main`/);
});

test("names and strings stay text", async (context) => {
  const name = "</script><b id=made>&amp;#?%é<!--";
  const input = `func @"${name}"(%"${name}": i8) -> i8 {\n"${name}":\n ret i8 %"${name}"\n}
    func @main() -> i8 {\n %x = call i8 @"${name}"(i8 0)\n ret i8 %x\n}`;
  const page = await open(context, `${report(["-", "-run"], { input })}#name=main`);
  await page.locator(".row a").last().click();
  await page.locator("h1", { hasText: "script" }).waitFor();
  assert.deepEqual(await texts(page, "h1"), [`@${name}`]);
  await page.locator(".row .value").first().click();
  assert.deepEqual(await texts(page, ".row .lit"), [`%"${name}"`, `%"${name}"`]);
  await press(page, "Machine code");
  assert.equal(await page.locator("#made").count(), 0);
});

test("a long function is drawn on request, and can be read to its end", async (context) => {
  const block = (n) => `b${n}:\n %c${n} = icmp eq i32 %x, ${n}\n br %c${n}, out, b${n + 1}\n`;
  const blocks = Array.from({ length: 1500 }, (_, n) => block(n)).join("");
  const input = `func @long(%x: i32) {\n${blocks}b1500:\n jump out\nout:\n ret\n}`;
  const page = await open(context, `${report(["-"], { input })}#name=long`);
  await press(page, "Draw 1,502 blocks");
  assert.equal(await page.locator(".block").count(), 1502);
  const curves = await page.locator(".drawing").evaluate((drawing) => drawing.innerHTML.match(/C\d/g).length);
  assert.ok(curves < 3 * 1502, `edges to one block share their way, but there are ${curves} curves`);
  await page.locator('[data-name="out"]').first().click();
  await press(page, "Definition");
  await page.locator(".row", { hasText: "out:" }).locator(".lit").waitFor();
});

test("no two boxes overlap, and only back edges lead upwards", () => {
  let seed = 1;
  const below = (bound) => (seed = (seed * 48271) % 2147483647) % bound;
  for (let round = 0; round < 300; round++) {
    const count = 1 + below(30);
    const successors = Array.from({ length: count }, () => Array.from({ length: below(4) }, () => below(count)));
    const { nodes, routes } = layOut(successors, successors.map(() => 20 + below(100)));
    for (const a of nodes) {
      for (const b of nodes.filter((b) => b !== a && b.layer === a.layer)) {
        assert.ok(Math.abs(a.x - b.x) > (a.width + b.width) / 2);
      }
    }
    assert.equal(routes.length, successors.flatMap((targets) => [...new Set(targets)]).length);
    for (const { from, to, isBack } of routes) assert.equal(isBack, nodes[to].layer <= nodes[from].layer);
  }
});
