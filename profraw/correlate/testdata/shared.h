inline __attribute__((noinline)) int clamp(int n) { return n > 2 && n < 7 ? n : 0; }

template <class T> struct Box {
  T value;
  __attribute__((noinline)) T get() { return value ? value : 1; }
};

int second(int n);
