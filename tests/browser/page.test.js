import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { makeReport, makeTrail, Report, saker, withBrowser } from "./harness.js";

const agentTrail = makeTrail("agent");
const agent = makeReport(agentTrail);

const ON_THE_AGENT = {
  async "the summary gives the verdict and the state of the record"(report) {
    const summary = await report.text("#summary");
    assert.match(summary, /2 findings: 1 Critical, 1 Warning/);
    assert.match(summary, /Secret read, then a new destination\s+killed/);
    assert.match(summary, /The record is complete\s+Signed and sealed/);
    assert.match(summary, /6\s+Steps/);
    assert.equal(await report.text("#notices"), "");
  },

  async "a step shows the claim beside what the kernel saw"(report) {
    const rows = await report.rows("steps");
    assert.match(rows[2], /Reproduce the failure npm test .* exit 1/);
    assert.match(rows[3], /Add a decimal library .*Secret read.*id_ed25519.*collect/);
    assert.match(rows[6], /deleted debug\.log 3 commands/);
    await report.page.click("#row-3");
    assert.match(await report.text("#details"), /tried\s+collect\.example\.net:443/);
  },

  async "with noise shown, the events are those of the trail"(report) {
    await report.press("Hide noise");
    const lines = saker("events", agentTrail, "--json").stdout.trimEnd().split("\n");
    const bookkeeping = 1; // the user's name, which `events` hides
    const findings = await report.count("findings");
    assert.equal(await report.count("events"), lines.length + bookkeeping + findings);
  },

  async "search applies to every view"(report) {
    await report.search("ID_ED25519");
    assert.match((await report.rows("steps")).join("\n"), /^3 Bash Add a decimal[^\n]*$/);
    assert.match((await report.rows("files")).join("\n"), /^.*id_ed25519 sensitive failed.*$/);
    assert.match((await report.rows("processes")).at(-1), /setup --postinstall .*signal 9/);
    assert.equal(await report.count("findings"), 1);
    assert.deepEqual(await report.rows("network"), []);
    assert.match(await report.text("#empty"), /Nothing here matches/);
    await report.search("package -lock -node_modules");
    assert.equal(await report.count("files"), 1);
    await report.search('"grep -rn round" (');
    assert.equal(await report.count("events"), 0);
  },

  async "a search has up to sixteen terms"(report) {
    await report.search("package ".repeat(15) + "nowhere");
    assert.equal(await report.count("files"), 0);
    await report.search("package ".repeat(16) + "nowhere");
    assert.notEqual(await report.count("files"), 0);
  },

  async "filters by kind, failure and noise combine"(report) {
    await report.press("Failed");
    await report.press("Network");
    assert.match((await report.rows("events")).join("\n"), /^.*collect\.example\.net.*EPERM$/);
    await report.press("Clear all");
    await report.search("libc.so");
    assert.equal(await report.count("files"), 0);
    await report.press("Hide noise");
    assert.equal(await report.count("files"), 1);
  },

  async "a step and a process narrow every view"(report) {
    await report.page.click("#row-6");
    await report.press("Files");
    assert.match((await report.rows())[0], /^debug\.log deleted rm/);
    await report.keys("End");
    assert.match((await report.rows()).at(-1), /message temporary git/);
    assert.equal(await report.count("findings"), 0);
    await report.press("Clear all");
    await report.page.click("#tab-processes");
    await report.search("postinstall");
    await report.settle();
    await report.page.getByRole("option", { name: /^\S* ?npm install/ }).click();
    await report.page.locator("#details").getByRole("button", { name: "Network" }).click();
    const peers = (await report.rows()).join("\n");
    assert.match(peers, /collect\.example\.net:443/);
    assert.doesNotMatch(peers, /api\.example\.com/);
  },

  async "the mouse zooms, pans and selects on the timeline"(report) {
    const { mouse } = report.page;
    const { x, y } = await report.page.locator("#timeline").boundingBox();
    const drag = async (from, to, height) => {
      await mouse.move(x + from, y + height);
      await mouse.down();
      await mouse.move(x + to, y + height, { steps: 2 });
      await mouse.up();
      return report.range();
    };
    const [, length] = await report.range();
    const [from, to] = await drag(100, 300, 100);
    assert.ok(from > 0 && to < length / 4);
    assert.equal(await report.count("findings"), 0);
    const [laterFrom, laterTo] = await drag(700, 400, 10);
    assert.ok(laterFrom > from && Math.abs(laterTo - laterFrom - (to - from)) < 0.01);
    await mouse.wheel(0, -400);
    await report.page.locator("#panel[aria-busy]").waitFor();
    const [closerFrom, closerTo] = await report.range();
    assert.ok(closerFrom > laterFrom && closerTo < laterTo);
    await report.press("Fit");
    assert.equal(await report.count("findings"), 2);
  },

  async "the keyboard alone reaches everything"(report) {
    await report.keys("2", "End");
    assert.match(await report.text("#details"), /setup tried collect/);
    await report.keys("Escape", "3", "Home", "ArrowLeft");
    assert.equal((await report.rows()).length, 1);
    await report.keys("ArrowRight", "Shift+Tab", "ArrowRight");
    assert.match(await report.text("[role=tab][aria-selected=true]"), /^Files/);
    const [, length] = await report.range();
    await report.keys("t", "+", "+", "ArrowRight");
    const [from, to] = await report.range();
    assert.ok(Math.abs(to - from - length / 4) < 0.01 && from + to > length);
    await report.keys("0", "/", ".", "e", "n", "v");
    assert.match((await report.rows()).join("\n"), /^\.env sensitive read.*$/);
  },

  async "it follows the system's theme until told otherwise"(report) {
    const background = async () => {
      await report.settle();
      return report.page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    };
    const light = await background();
    await report.page.emulateMedia({ colorScheme: "dark" });
    await report.page.locator("#theme", { hasText: "Light" }).waitFor();
    assert.notEqual(await background(), light);
    await report.page.click("#theme");
    assert.equal(await background(), light);
  },

  async "it fits a narrow window"(report) {
    await report.page.setViewportSize({ width: 360, height: 700 });
    for (const key of "123456") {
      await report.keys(key, "Home");
      assert.ok((await report.rows()).length > 0);
      assert.equal(await report.page.evaluate(() => document.documentElement.scrollWidth), 360);
    }
  },
};

const HOSTILE = String.raw`<img src=x onerror=alert(1)></script><!--<b>=SUM(A1)\x1b[31m\u{202e}gpj\xff\xc0\n&amp;é`;

async function checkHostileText(report) {
  for (const place of ["#title", "#command", ".verdict", ".record"]) {
    assert.ok((await report.text(place)).includes(HOSTILE), place);
  }
  for (const [i, key] of [..."123456"].entries()) {
    await report.keys(key);
    await report.search("onerror");
    await report.settle();
    assert.ok((await report.page.textContent("#list")).includes(HOSTILE), `view ${i}`);
    await report.page.getByRole("option").last().click();
    assert.ok((await report.text("#details")).includes(HOSTILE), `details ${i}`);
    assert.equal(await report.page.locator("body :is(img, script)").count(), 0);
    assert.doesNotMatch(
      await report.page.locator("main").textContent(),
      /(?!\n)[\p{Cc}\p{Cf}\ufffd]/u,
    );
  }
  assert.match(await report.text(".record"), /incomplete\s+42 events lost\s+1 gap/);
  assert.match(await report.text("#notices"), /the middle of 2 long texts/);
}

async function checkPolicy({ page, trouble }) {
  const refused = await page.evaluate(async () => {
    const attempts = [() => fetch("data:,x"), () => (document.body.innerHTML = "<b>")];
    const results = await Promise.allSettled(attempts.map(async (attempt) => attempt()));
    return results.map((result) => result.status);
  });
  assert.deepEqual(refused, ["rejected", "rejected"]);
  assert.match(trouble.splice(0).join(), /default-src 'none'/);
}

function alteredReport() {
  const trail = makeTrail(50_000);
  const files = readdirSync(trail, { recursive: true }).map((name) => join(trail, name));
  const [blocks] = files.sort((a, b) => statSync(b).size - statSync(a).size);
  const bytes = readFileSync(blocks);
  bytes[Math.floor(bytes.length * 0.8)] ^= 1;
  writeFileSync(blocks, bytes);
  assert.equal(saker("report", trail, "--html", `${trail}.html`).status, 1);
  return `${trail}.html`;
}

test("the page", (t) =>
  withBrowser(async (browser) => {
    const check = (name, file, body) =>
      t.test(name, async () => {
        const report = await Report.open(browser, file);
        await body(report);
        await report.close();
      });
    for (const [name, body] of Object.entries(ON_THE_AGENT)) await check(name, agent, body);
    await check("hostile text stays text", makeReport(makeTrail("hostile")), checkHostileText);
    await check("the browser refuses requests and markup", agent, checkPolicy);
    await check(
      "a part says that it is one",
      makeReport(agentTrail, "--step", "3"),
      async (report) => {
        assert.match(await report.text("#notices"), /a part of the session: step 3/);
        assert.deepEqual([await report.count("steps"), await report.count("findings")], [1, 2]);
      },
    );
    await check("an altered trail says so", alteredReport(), async (report) => {
      assert.match(await report.text("#summary"), /^This record was altered/);
      assert.ok((await report.count("events")) > 0);
    });
    const whole = readFileSync(agent, "utf8");
    writeFileSync(`${agent}.cut.html`, whole.slice(0, whole.lastIndexOf("<script")));
    await check("a file cut short says so", `${agent}.cut.html`, async ({ page }) => {
      assert.match(await page.innerText("body"), /^This report cannot be read .*end is missing/);
    });
  }));
