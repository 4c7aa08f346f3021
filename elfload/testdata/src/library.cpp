// Templates of the standard library, for deep inlining and large tables.
#include <algorithm>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "shapes.h"

int main(int argc, char **argv) {
  std::vector<std::string> words(argv, argv + argc);
  std::sort(words.begin(), words.end(), [](auto &a, auto &b) { return a.size() < b.size(); });
  std::map<std::string, int> counts;
  for (auto &word : words)
    if (++counts[word] > shapes::Box{argc, 2}.area())
      throw std::runtime_error(word);
  return shapes::tally(&argc, counts.size());
}
