// Code that both files inline, and that the linker has to deduplicate.
namespace shapes {

extern volatile int sink;

template <class T> inline T larger(T a, T b) {
  return a > b ? a + sink : b;
}

struct Box {
  int width, height;
  int side() const {
    return larger(width * 3, height + 1);
  }
  __attribute__((noinline)) int area() const {
    return side() * height;
  }
};

int report(int code) __attribute__((cold));
int tally(const int *values, int n);

} // namespace shapes
