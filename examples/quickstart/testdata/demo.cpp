// Sums the areas of shapes, most of which are squares. It needs no libraries.
#define KEEP __attribute__((noinline))

namespace geometry {

struct Shape {
  virtual unsigned area(unsigned size) const = 0;
};

struct Square : Shape {
  unsigned area(unsigned size) const override { return size * size; }
};

struct Circle : Shape {
  unsigned area(unsigned size) const override { return size * size * 355 / 113; }
};

template <typename T> KEEP T digitSum(T n) {
  T sum = 0;
  for (; n > 0; n /= 10)
    sum += n % 10;
  return sum;
}

static unsigned next(unsigned seed) { return seed * 1664525 + 1013904223; }

KEEP unsigned survey(const Shape *const *shapes, unsigned seed) {
  unsigned total = 0;
  for (int i = 0; i < 100; i++) {
    seed = next(seed);
    unsigned area = shapes[seed >> 29 == 0]->area(seed >> 20);
    total += area & 1 ? digitSum(area) : 1;
  }
  return total;
}

} // namespace geometry

volatile unsigned sink;

extern "C" __attribute__((force_align_arg_pointer)) void _start() {
  geometry::Square square;
  geometry::Circle circle;
  const geometry::Shape *shapes[] = {&square, &circle};
  for (unsigned i = 0; i < 300000; i++)
    sink = geometry::survey(shapes, i);
  asm volatile("syscall" : : "a"(231), "D"(0)); // exit_group(0)
}
