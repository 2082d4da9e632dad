// Copies the first 12 events of a Delphes file into a HiForest with std::vector branches, which
// uproot cannot write. The baskets are tiny, so that reading must cross their edges. Run it with
//   root -l -b -q 'make_hiforest.C("../../jobs/demo_data/vacuum.root")'
#include <vector>

void make_hiforest(const char *delphes) {
  TFile input(delphes);
  auto source = input.Get<TTree>("Delphes");
  TFile output("hiforest.root", "RECREATE");
  auto tree = [&](const char *folder, const char *name) {
    output.mkdir(folder)->cd();
    return new TTree(name, "");
  };
  std::vector<float> pfPt, pfEta, pfPhi, pt, eta, phi, phoEt, phoEta, phoPhi, phoHoverE;
  std::vector<int> pfId, pdg, sube;
  UInt_t run = 326500, lumi;
  ULong64_t evt;
  Int_t hiBin, trigger, filter;
  Float_t vz, weight;

  auto pf = tree("particleFlowAnalyser", "pftree");
  pf->Branch("pfId", &pfId, 1000);
  pf->Branch("pfPt", &pfPt, 1000);
  pf->Branch("pfEta", &pfEta, 1500);
  pf->Branch("pfPhi", &pfPhi, 2000);
  auto hi = tree("hiEvtAnalyzer", "HiTree");
  hi->Branch("run", &run, "run/i");
  hi->Branch("lumi", &lumi, "lumi/i");
  hi->Branch("evt", &evt, "evt/l");
  hi->Branch("vz", &vz, "vz/F");
  hi->Branch("hiBin", &hiBin, "hiBin/I");
  hi->Branch("weight", &weight, "weight/F");
  auto gen = tree("HiGenParticleAna", "hi");
  gen->Branch("pt", &pt);
  gen->Branch("eta", &eta);
  gen->Branch("phi", &phi);
  gen->Branch("pdg", &pdg);
  gen->Branch("sube", &sube);
  auto photons = tree("ggHiNtuplizer", "EventTree");
  photons->Branch("phoEt", &phoEt);
  photons->Branch("phoEta", &phoEta);
  photons->Branch("phoPhi", &phoPhi);
  photons->Branch("phoHoverE", &phoHoverE);
  auto hlt = tree("hltanalysis", "HltTree");
  hlt->Branch("HLT_HIGEDPhoton40_v1", &trigger, "HLT_HIGEDPhoton40_v1/I");
  auto skim = tree("skimanalysis", "HltTree");
  skim->Branch("pprimaryVertexFilter", &filter, "pprimaryVertexFilter/I");

  auto append = [&](auto &values, TString collection, TString name) {
    auto leaf = source->GetBranch(collection + "/" + collection + "." + name)->GetListOfLeaves();
    auto first = static_cast<TLeaf *>(leaf->At(0));
    for (int i = 0; i < first->GetLen(); ++i) values.push_back(first->GetValue(i));
  };
  for (int row = 0; row < 12; ++row) {
    source->GetEntry(row);
    for (auto v : {&pfPt, &pfEta, &pfPhi, &pt, &eta, &phi, &phoEt, &phoEta, &phoPhi}) v->clear();
    for (auto v : {&pfId, &pdg, &sube}) v->clear();
    append(pfId, "EFlowTrack", "PID");
    for (int &id : pfId) id = abs(id) == 11 ? 2 : abs(id) == 13 ? 3 : 1;
    int type = 3;
    for (TString name : {"EFlowTrack", "EFlowPhoton", "EFlowNeutralHadron"}) {
      append(pfPt, name, type == 3 ? "PT" : "ET");
      append(pfEta, name, "Eta");
      append(pfPhi, name, "Phi");
      pfId.resize(pfPt.size(), type++);
    }
    append(pt, "Particle", "PT");
    append(eta, "Particle", "Eta");
    append(phi, "Particle", "Phi");
    append(pdg, "Particle", "PID");
    for (size_t i = 0; i < pt.size(); ++i) sube.push_back(i % 2);
    phoEt = {100.f + row, 50.f}, phoEta = {0.5f, 1.f}, phoPhi = {1.f, 2.f};
    phoHoverE = {0.01f, 0.5f};
    lumi = 1 + row / 4, evt = 5000000000ULL + row, hiBin = row ? 10 * row : -1;
    vz = 4 * row - 20, weight = 0.5, trigger = row % 2, filter = row != 3;
    for (auto each : {pf, hi, gen, photons, hlt, skim}) each->Fill();
  }
  output.Write();
}
