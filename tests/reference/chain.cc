// The paper's jet reconstruction on C++ FastJet and fjcontrib: the oracle and the speed baseline.
// stdin, per event: int64 n, then n x (pt, eta, phi, mass) as float64.
// stdout, per event: one JSON line with rho, the subtracted particles and the jets.
// stderr: CPU seconds per step, reading and printing excluded.
// Arguments: subtract (0 or 1), radius, max_eta, tile_size, ghost_area, max_distance, alpha,
// and modulated (0 or 1). If it is 1, each event's n is followed by the eight numbers of a `Rescaling`.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <string>
#include <vector>

#include "fastjet/ClusterSequence.hh"
#include "fastjet/contrib/ConstituentSubtractor.hh"
#include "fastjet/tools/GridMedianBackgroundEstimator.hh"

using namespace fastjet;
using Jets = std::vector<PseudoJet>;

constexpr double MIN_JET_PT = 20.0;

struct Splitting { double z, delta_r, kt, mass; };

// Every splitting along the harder branch, ungroomed, widest first.
static std::vector<Splitting> splittings(const PseudoJet &jet) {
  ClusterSequence tree(jet.constituents(),
                       JetDefinition(cambridge_algorithm, JetDefinition::max_allowable_R));
  PseudoJet node = sorted_by_pt(tree.inclusive_jets())[0], hard, soft;
  std::vector<Splitting> found;
  while (node.has_parents(hard, soft)) {
    if (hard.pt() < soft.pt()) std::swap(hard, soft);
    double delta_r = std::hypot(hard.eta() - soft.eta(), hard.delta_phi_to(soft));
    found.push_back({soft.pt() / (hard.pt() + soft.pt()), delta_r, soft.pt() * delta_r, node.m()});
    node = hard;
  }
  return found;
}

// The background's variation: terms in (y / max_eta)^2 and ^4, then cosines and sines of 2 to 4 phi.
struct Rescaling : FunctionOfPseudoJet<double> {
  double max_eta, terms[8];
  double result(const PseudoJet &at) const override {
    double y2 = std::pow(at.rap() / max_eta, 2), around = 1;
    for (int n = 2; n <= 4; n++)
      around += terms[n] * cos(n * at.phi()) + terms[n + 3] * sin(n * at.phi());
    return std::max(1 + terms[0] * y2 + terms[1] * y2 * y2, 0.05) * std::max(around, 0.05);
  }
};

static double now() { return double(std::clock()) / CLOCKS_PER_SEC; }

int main(int argc, char **argv) {
  if (argc != 9) return 2;
  auto argument = [&](int i) { return std::stod(argv[i]); };
  bool subtract = argument(1);
  double radius = argument(2), max_eta = argument(3);
  ClusterSequence::set_fastjet_banner_stream(nullptr);
  GridMedianBackgroundEstimator density(max_eta, argument(4));
  bool modulated = argument(8);
  Rescaling rescaling;
  rescaling.max_eta = max_eta;
  if (modulated) density.set_rescaling_class(&rescaling);
  contrib::ConstituentSubtractor subtractor;
  subtractor.set_distance_type(contrib::ConstituentSubtractor::deltaR);
  subtractor.set_max_distance(argument(6));
  subtractor.set_alpha(argument(7));
  subtractor.set_ghost_area(argument(5));
  subtractor.set_max_eta(max_eta);
  subtractor.set_background_estimator(&density);
  subtractor.initialize();

  double subtraction_s = 0, clustering_s = 0, declustering_s = 0;
  long events = 0;
  for (int64_t n; fread(&n, 8, 1, stdin) == 1; events++) {
    if (modulated && fread(rescaling.terms, 8, 8, stdin) != 8) return 1;
    std::vector<double> raw(4 * n);
    if (fread(raw.data(), 32, n, stdin) != size_t(n)) return 1;
    Jets particles;
    for (int64_t i = 0; i < n; i++) {
      double pt = raw[4 * i], eta = raw[4 * i + 1], phi = raw[4 * i + 2], mass = raw[4 * i + 3];
      particles.emplace_back(pt * cos(phi), pt * sin(phi), pt * sinh(eta),
                             std::hypot(pt * cosh(eta), mass));
      particles.back().set_user_index(i);
    }

    double t0 = now(), rho = 0;
    if (subtract) {
      density.set_particles(particles);
      rho = density.rho();
      particles = subtractor.subtract_event(particles);
    }
    double t1 = now();
    ClusterSequence clustering(particles, JetDefinition(antikt_algorithm, radius));
    Jets jets = sorted_by_pt(clustering.inclusive_jets(MIN_JET_PT));
    double t2 = now();
    std::vector<std::vector<Splitting>> sequences;
    for (const auto &jet : jets) sequences.push_back(splittings(jet));
    subtraction_s += t1 - t0, clustering_s += t2 - t1, declustering_s += now() - t2;

    printf("{\"rho\":%.17g,\"particles\":[", rho);
    for (size_t i = 0; i < particles.size(); i++)
      printf("%s[%d,%.17g,%.17g,%.17g]", i ? "," : "", particles[i].user_index(), particles[i].pt(),
             particles[i].eta(), particles[i].phi_std());
    printf("],\"jets\":[");
    for (size_t j = 0; j < jets.size(); j++) {
      printf("%s{\"pt\":%.17g,\"eta\":%.17g,\"phi\":%.17g,\"mass\":%.17g,\"splittings\":[",
             j ? "," : "", jets[j].pt(), jets[j].eta(), jets[j].phi_std(), jets[j].m());
      for (size_t k = 0; k < sequences[j].size(); k++) {
        const Splitting &s = sequences[j][k];
        printf("%s[%.17g,%.17g,%.17g,%.17g]", k ? "," : "", s.z, s.delta_r, s.kt, s.mass);
      }
      printf("]}");
    }
    printf("]}\n");
  }
  fprintf(stderr, "{\"events\":%ld,\"subtraction_s\":%g,\"clustering_s\":%g,\"declustering_s\":%g}\n",
          events, subtraction_s, clustering_s, declustering_s);
}
