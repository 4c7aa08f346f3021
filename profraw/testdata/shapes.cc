// A virtual call that reaches two classes.
struct Shape { virtual int sides() const = 0; };
struct Triangle : Shape { int sides() const override { return 3; } };
struct Square : Shape { int sides() const override { return 4; } };

__attribute__((noinline)) int sides(const Shape *s) { return s->sides(); }

int main() {
  Triangle t;
  Square s;
  return sides(&t) + sides(&s) + sides(&s) != 11;
}
