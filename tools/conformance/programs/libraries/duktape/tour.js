// Objects, strings, numbers, buffers, coroutines and errors. The driver defines the globals.
/* global size, print, applyToPositive, Duktape, CBOR */
"use strict";

var seed = 1;
function below(limit) {
  seed = (seed * 16807) % 2147483647;
  return seed % limit;
}

function hash(text) {
  var sum = 0;
  for (var i = 0; i < text.length; i++) sum = (sum * 31 + text.charCodeAt(i)) | 0;
  return (sum >>> 0).toString(16);
}

var records = [];
for (var i = 0; i < size * 20; i++) {
  records.push({ id: i, name: below(1e6).toString(36) + "é", score: below(1e4) / 7, tags: [i % 3 === 0, null] });
}
records.sort(function (a, b) {
  return a.name < b.name ? -1 : a.name > b.name ? 1 : a.id - b.id;
});
var text = JSON.stringify(records);
print("json", text.length, hash(text), JSON.stringify(CBOR.decode(CBOR.encode(JSON.parse(text)))) === text);
print("regexp", hash(text.replace(/"(\w+)":(\d+)\.(\d{2})\d*/g, "$3<$1>$2").toUpperCase()));
print("codecs", hash(Duktape.enc("base64", text)), encodeURIComponent(records[0].name));

var floats = new Float64Array(size * 50);
var total = 0;
for (i = 0; i < floats.length; i++) {
  floats[i] = Math.sqrt(i) * Math.floor(i / 3) - Math.pow(i % 5, 3) + Math.round(-i / 2);
  total += floats[i] % 11;
}
print("numbers", total, total.toExponential(5), new DataView(floats.buffer).getUint32(60), 0.1 + 0.2, 1e21, -1 / 0);
print("dates", new Date(Date.UTC(2020, 1, 29, 12)).toISOString(), Date.parse("1999-12-31T23:59:59Z"));

var squares = new Duktape.Thread(function () {
  for (var n = 0; ; n++) Duktape.Thread.yield(n * n);
});
var doubled = new Proxy({}, { get: function (_, key) { return key * 2; } });
for (total = 0, i = 0; i < size * 10; i++) total += doubled[Duktape.Thread.resume(squares)];
print("coroutine", total);

var faults = [
  function () { return null.field; },
  function () { return JSON.parse("{bad"); },
  function () { return eval("1 +* 2"); },
  function () { return new RegExp("(" + size); },
  function () { return applyToPositive(Math.sqrt, -4); },
  function () { return applyToPositive(function (x) { throw new URIError("inner " + x); }, 3); },
  function () { Object.freeze(records[0]).id = 1; },
];
var cleanups = 0;
for (i = 0; i < size * faults.length; i++) {
  try {
    faults[i % faults.length]();
  } catch (error) {
    if (i < faults.length) print(error.name, error.message);
  } finally {
    cleanups++;
  }
}

var finalized = 0;
function finalize() {
  finalized++;
}
(function () {
  var cycle = {};
  cycle.self = cycle;
  Duktape.fin(cycle, finalize);
})();
Duktape.gc();
print("cleanups", cleanups, "finalized", finalized);
