// A hot loop that GCC vectorizes with a profile, and in which one line never runs.
struct vertex {
  short x, y, cx, cy, cx1, cy1;
  unsigned char type, padding;
} vertices[64];
volatile int length = 40;

__attribute__((noipa)) int moves(struct vertex *v, int n) {
  int found = 0;
  for (int i = 0; i < n; i++)
    if (v[i].type == 1)
      ++found;
  return found;
}

int main(void) {
  int sum = 0;
  for (int i = 0; i < 200; i++)
    sum += moves(vertices, length);
  if (sum > 0)
    length = 0;
  return sum;
}
