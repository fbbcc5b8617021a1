#pragma once

#include <map>
#include <string>
#include <vector>

namespace kerncheck::bench {

/// Ratios by name, for their geometric means.
class Scoreboard {
 public:
  void add(const std::string& name, double ratio) { ratios_[name].push_back(ratio); }
  /// Prints each mean with its range.
  void print(const std::string& title) const;

 private:
  std::map<std::string, std::vector<double>> ratios_;
};

}  // namespace kerncheck::bench
