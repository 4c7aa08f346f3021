// A small query engine, as a workload for profile-guided optimisation. It
// parses log lines, filters them with a tree of virtual predicates, scores them
// with a bytecode interpreter and adds them up by key. As in most servers, the
// input is lopsided in ways that the source does not show.
//
//	query ROUNDS    prints a checksum that every build must agree on

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

struct Random {
  uint64_t state;
  uint32_t below(uint32_t n) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 33) % n;
  }
};

enum Column { Host, Status, Bytes, Millis, Retries, Path, Columns };

struct Row {
  int64_t cell[Columns];
};

// Parsing.

class Scanner {
public:
  explicit Scanner(const std::string &text) : at(text.data()), end(at + text.size()) {}
  bool done() const { return at == end; }

  int64_t number() {
    int64_t value = 0;
    bool negative = false;
    if (*at == '-') {
      negative = true;
      at++;
    }
    if (at[0] == '0' && at[1] == 'x') {
      for (at += 2; isHex(*at); at++)
        value = value * 16 + (*at <= '9' ? *at - '0' : *at - 'a' + 10);
    } else {
      while (*at >= '0' && *at <= '9')
        value = value * 10 + (*at++ - '0');
    }
    if (*at == 'k') {
      value *= 1000;
      at++;
    } else if (*at == 'M') {
      value *= 1000000;
      at++;
    }
    skipSpace();
    return negative ? -value : value;
  }

  int64_t word() {
    uint64_t hash = 0;
    while (*at > ' ') {
      char c = *at++;
      if (c == '%') {
        c = (at[0] - '0') * 16 + (at[1] - '0');
        at += 2;
      } else if (c >= 'A' && c <= 'Z') {
        c += 'a' - 'A';
      }
      hash = hash * 33 + c;
    }
    skipSpace();
    return hash & 0xffff;
  }

private:
  static bool isHex(char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f'); }

  void skipSpace() {
    for (at++; at != end && *at == '#'; at++)
      while (*at != '\n')
        at++;
  }

  const char *at, *end;
};

void parseRow(Scanner &in, Row &row) {
  row.cell[Host] = in.number();
  row.cell[Status] = in.number();
  row.cell[Bytes] = in.number();
  row.cell[Millis] = in.number();
  row.cell[Retries] = in.number();
  row.cell[Path] = in.word();
}

// Filtering.

struct Expr {
  virtual ~Expr() = default;
  virtual int64_t eval(const Row &row) const = 0;
};
using ExprPtr = std::unique_ptr<Expr>;

struct Constant : Expr {
  int64_t value;
  explicit Constant(int64_t value) : value(value) {}
  int64_t eval(const Row &) const override { return value; }
};

struct Cell : Expr {
  Column column;
  explicit Cell(Column column) : column(column) {}
  int64_t eval(const Row &row) const override { return row.cell[column]; }
};

struct Binary : Expr {
  ExprPtr left, right;
  Binary(ExprPtr left, ExprPtr right) : left(std::move(left)), right(std::move(right)) {}
};

struct Less : Binary {
  using Binary::Binary;
  int64_t eval(const Row &row) const override {
    int64_t a = left->eval(row);
    int64_t b = right->eval(row);
    return a < b;
  }
};

struct Differs : Binary {
  using Binary::Binary;
  int64_t eval(const Row &row) const override {
    int64_t a = left->eval(row);
    int64_t b = right->eval(row);
    return a != b;
  }
};

struct All : Expr {
  std::vector<ExprPtr> terms;
  int64_t eval(const Row &row) const override {
    for (const ExprPtr &term : terms)
      if (!term->eval(row))
        return 0;
    return 1;
  }
};

ExprPtr makeFilter(Random &random) {
  auto all = std::make_unique<All>();
  for (int i = 0; i < 12; i++) {
    ExprPtr cell = std::make_unique<Cell>(Column(random.below(Columns)));
    ExprPtr limit = std::make_unique<Constant>(70000 + random.below(9000000));
    if (i == 7)
      all->terms.push_back(std::make_unique<Differs>(std::move(cell), std::move(limit)));
    else
      all->terms.push_back(std::make_unique<Less>(std::move(cell), std::move(limit)));
  }
  return all;
}

// Scoring.

// A Value is a number that saturates, or null.
struct Value {
  enum Kind { Null, Real, Integer } kind;
  int64_t integer;
  double real;
};

Value combine(char op, const Value &a, const Value &b) {
  if (a.kind == Value::Null || b.kind == Value::Null)
    return {Value::Null, 0, 0};
  if (a.kind == Value::Real || b.kind == Value::Real) {
    double x = a.kind == Value::Real ? a.real : a.integer;
    double y = b.kind == Value::Real ? b.real : b.integer;
    if (op == '/' && y == 0)
      return {Value::Null, 0, 0};
    return {Value::Real, 0, op == '+' ? x + y : op == '-' ? x - y : op == '*' ? x * y : x / y};
  }
  int64_t result = 0;
  bool overflow = false;
  if (op == '/') {
    if (b.integer == 0)
      return {Value::Null, 0, 0};
    if (a.integer % b.integer != 0)
      return {Value::Real, 0, double(a.integer) / b.integer};
    result = a.integer / b.integer;
  } else if (op == '*') {
    overflow = __builtin_mul_overflow(a.integer, b.integer, &result);
  } else if (op == '-') {
    overflow = __builtin_sub_overflow(a.integer, b.integer, &result);
  } else {
    overflow = __builtin_add_overflow(a.integer, b.integer, &result);
  }
  if (overflow) {
    fprintf(stderr, "%lld %c %lld overflows\n", (long long)a.integer, op, (long long)b.integer);
    result = INT64_MAX;
  }
  return {Value::Integer, result, 0};
}

enum Op : uint8_t { Load, Push, Add, Subtract, Multiply, Divide, AddCell, Stop };

struct Instruction {
  Op op;
  int32_t operand;
};

int64_t score(const std::vector<Instruction> &program, const Row &row) {
  Value stack[8];
  Value *top = stack;
  for (const Instruction *pc = program.data();; pc++) {
    switch (pc->op) {
    case Load:
      *++top = {Value::Integer, row.cell[pc->operand], 0};
      break;
    case Push:
      *++top = {Value::Integer, pc->operand, 0};
      break;
    case Add:
      top--;
      *top = combine('+', top[0], top[1]);
      break;
    case Subtract:
      top--;
      *top = combine('-', top[0], top[1]);
      break;
    case Multiply:
      top--;
      *top = combine('*', top[0], top[1]);
      break;
    case Divide:
      top--;
      *top = combine('/', top[0], top[1]);
      break;
    case AddCell:
      *top = combine('+', *top, {Value::Integer, row.cell[pc->operand], 0});
      break;
    case Stop:
      return top->kind == Value::Real ? int64_t(top->real) : top->integer;
    }
  }
}

std::vector<Instruction> makeProgram(Random &random) {
  std::vector<Instruction> program = {{Load, Bytes}, {Push, 3}, {Multiply, 0}};
  for (int i = 0; i < 12; i++)
    program.push_back({AddCell, int32_t(random.below(Columns))});
  program.insert(program.end(), {{Load, Retries}, {Subtract, 0}, {Stop, 0}});
  return program;
}

// Grouping.

class Totals {
public:
  void add(int64_t key, int64_t amount) {
    if (2 * used >= slots.size()) {
      std::vector<Slot> old(2 * slots.size());
      old.swap(slots);
      used = 0;
      for (const Slot &slot : old)
        if (slot.full)
          add(slot.key, slot.sum);
    }
    size_t mask = slots.size() - 1;
    size_t i = (uint64_t(key) * 0x9e3779b97f4a7c15u >> 40) & mask;
    while (slots[i].full && slots[i].key != key)
      i = (i + 1) & mask;
    if (!slots[i].full) {
      slots[i] = {true, key, 0};
      used++;
    }
    slots[i].sum += amount;
  }

  uint64_t checksum() const {
    uint64_t sum = 0;
    for (const Slot &slot : slots)
      sum = sum * 31 + slot.sum;
    return sum;
  }

private:
  struct Slot {
    bool full;
    int64_t key, sum;
  };
  std::vector<Slot> slots = std::vector<Slot>(4);
  size_t used = 0;
};

std::string makeLog(Random &random, int rows) {
  static const char *const paths[] = {"/api/items", "/api/users", "/Old%20Page"};
  std::string log;
  for (int i = 0; i < rows; i++) {
    bool odd = random.below(200) == 0;
    log += std::to_string(10 + random.below(90)) + (odd ? " 0x1f4 " : " 200 ");
    log += std::to_string(1000 + random.below(9000)) + (odd ? "k " : " ");
    log += std::to_string(10 + random.below(90)) + (odd ? " -1 " : " 0 ");
    log += paths[odd ? 2 : random.below(2)];
    log += odd ? "\n# retried\n" : "\n";
  }
  return log;
}

void runQuery(const std::string &log, const Expr &filter, const std::vector<Instruction> &program, Totals &totals) {
  Row row;
  for (Scanner in(log); !in.done();) {
    parseRow(in, row);
    if (!filter.eval(row))
      continue;
    int64_t amount = score(program, row);
    totals.add(row.cell[Host], amount);
  }
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fputs("usage: query ROUNDS\n", stderr);
    return 2;
  }
  Random random{1};
  std::string log = makeLog(random, 20000);
  Totals totals;
  for (int round = atoi(argv[1]); round > 0; round--)
    runQuery(log, *makeFilter(random), makeProgram(random), totals);
  printf("%016llx\n", (unsigned long long)totals.checksum());
}
