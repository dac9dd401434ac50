// Does each kind of work `size` times. The script's value is the sum of each kind's results.
let seed = 1;
const below = (limit) => ((seed = (Math.imul(seed, 1103515245) + 12345) | 0) >>> 8) % limit;
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const word = () => times(2 + below(4), () => "etaoinsh"[below(8)]).join("");

class Tree {
  constructor(key) {
    this.key = key;
    this.left = this.right = null;
  }

  insert(key) {
    const side = key < this.key ? "left" : "right";
    if (this[side]) this[side].insert(key);
    else this[side] = new Tree(key);
  }

  *[Symbol.iterator]() {
    if (this.left) yield* this.left;
    yield this.key;
    if (this.right) yield* this.right;
  }
}

const kinds = {
  objects() {
    const tree = new Tree(500);
    for (let i = 0; i < 200; i++) tree.insert(below(1000));
    return [...tree].reduce((sum, key, index) => sum + key * index, 0);
  },

  records() {
    const orders = times(80, (id) => ({ id, name: word(), price: below(9999) / 100, tags: [id % 3] }));
    const dear = JSON.parse(JSON.stringify(orders)).filter(({ price }) => price > 20);
    dear.sort((a, b) => a.price - b.price || a.id - b.id);
    return dear.map((order) => ({ ...order, label: `${order.name}: ${order.price.toFixed(1)}` }))[9].label.length;
  },

  text() {
    const text = times(150, word).join(" ");
    const counts = new Map();
    for (const each of text.split(" ")) counts.set(each, (counts.get(each) ?? 0) + 1);
    return counts.size + text.replace(/\b([aeio])(\w+)/g, (_, first, rest) => rest + first.toUpperCase()).indexOf("E");
  },

  numbers() {
    const composite = new Uint8Array(3000);
    let sum = 0;
    for (let n = 2; n < composite.length; n++) {
      if (composite[n]) continue;
      sum += Math.sqrt(n);
      for (let multiple = n * n; multiple < composite.length; multiple += n) composite[multiple] = 1;
    }
    const factorial = times(40, (n) => BigInt(n + 1)).reduce((product, n) => product * n);
    return Math.floor(sum) + Number(factorial % 9973n);
  },

  calls() {
    const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));
    const adders = times(50, (step) => (value) => value + step);
    return adders.reduce((value, add) => add(value), fibonacci(17));
  },

  errors() {
    const attempts = [() => null.field, () => JSON.parse("{,"), () => eval("1 +"), () => new Array(-1)];
    try {
      return attempts[below(attempts.length)]();
    } catch (error) {
      return error.name.length + error.message.length;
    }
  },
};

Object.entries(kinds)
  .map(([name, work]) => `${name}: ${times(size, work).reduce((sum, result) => sum + result)}`)
  .join("\n");
