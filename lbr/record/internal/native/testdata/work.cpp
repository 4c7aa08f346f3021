// A program that never ends, and spreads its time over containers, streams, virtual calls and exceptions.
#include <algorithm>
#include <cmath>
#include <deque>
#include <functional>
#include <iomanip>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

namespace {

std::mt19937_64 generator;
volatile long sink;

// observe makes a branch depend on the bits of a result.
void observe(unsigned long x) {
  if (__builtin_parityl(x))
    sink = sink + 1;
}

struct Shape {
  virtual ~Shape() = default;
  virtual double area() const = 0;
};

struct Circle : Shape {
  double radius = std::normal_distribution<>(5, 2)(generator);
  double area() const override { return M_PI * radius * radius; }
};

struct Square : Shape {
  float side = std::uniform_real_distribution<float>(0, 9)(generator);
  double area() const override { return side * side; }
};

void shapes() {
  std::vector<std::shared_ptr<Shape>> all;
  for (int i = 0; i < 100; i++) {
    if (generator() % 2)
      all.push_back(std::make_shared<Circle>());
    else
      all.push_back(std::make_shared<Square>());
  }
  std::sort(all.begin(), all.end(), [](auto &a, auto &b) { return a->area() < b->area(); });
  for (auto &shape : all)
    observe(dynamic_cast<Circle *>(shape.get()) != nullptr);
}

void containers() {
  static std::mutex mutex;
  std::map<std::string, int> ordered;
  std::unordered_map<std::string, std::deque<int>> hashed;
  for (int i = 0; i < 80; i++) {
    std::lock_guard<std::mutex> lock(mutex);
    std::string key = std::string(generator() % 40, 'k') + std::to_string(generator() % 30);
    ordered[key]++;
    hashed[key].push_front(i);
  }
  for (auto &[key, count] : ordered)
    observe(hashed.at(key).back() + count + key.find("k1"));
}

void streams() {
  std::stringstream stream;
  for (int i = 0; i < 15; i++)
    stream << std::setw(12) << generator() % 99999 << ' ' << double(generator() % 9999) / 7 << " word\n";
  long n;
  double x;
  std::string word;
  while (stream >> n >> x >> word)
    observe(n + long(x * 1000) + word.size());
}

void descend(int depth) {
  std::string held(30, 'x');
  if (depth == 0)
    throw std::runtime_error(held);
  descend(depth - 1);
  observe(held.size());
}

void exceptions() {
  for (int i = 0; i < 8; i++) {
    try {
      descend(generator() % 6);
    } catch (const std::exception &e) {
      observe(e.what()[0]);
    }
  }
}

void numbers() {
  std::vector<int> values(500);
  std::iota(values.begin(), values.end(), generator() % 100);
  std::shuffle(values.begin(), values.end(), generator);
  std::reverse(values.begin(), values.end());
  observe(std::inner_product(values.begin(), values.end(), values.rbegin(), 0L));
  observe(std::count_if(values.begin(), values.end(), [](int x) { return x % 7 == 3; }));
  std::stable_sort(values.begin(), values.end());
}

} // namespace

int main() {
  const std::vector<std::function<void()>> jobs = {shapes, containers, streams, exceptions, numbers};
  for (;;)
    jobs[generator() % jobs.size()]();
}
