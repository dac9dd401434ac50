// Indexes, optimizes, simplifies, clusters and encodes SIZE rough terrains.
#include "driver.h"

#include <vector>

#include <meshoptimizer.h>

namespace {

constexpr int SIDE = 64;

struct Vertex {
  float x, y, z;
};

using Indices = std::vector<unsigned>;

struct Mesh {
  std::vector<Vertex> vertices;
  Indices indices;

  const float *positions() const { return &vertices[0].x; }
};

// Three vertices for each triangle, with none shared.
std::vector<Vertex> terrain(uint64_t seed) {
  std::vector<Vertex> grid;
  for (int y = 0; y < SIDE; y++) {
    for (int x = 0; x < SIDE; x++) {
      int height = abs(x % 24 - 12) * abs(y % 18 - 9) + int(next_random(&seed) % 8);
      grid.push_back({float(x), float(y), float(height) / 16});
    }
  }
  std::vector<Vertex> corners;
  for (int y = 0; y + 1 < SIDE; y++) {
    for (int x = 0; x + 1 < SIDE; x++) {
      for (int step : {0, 1, SIDE, SIDE, 1, SIDE + 1}) {
        corners.push_back(grid[y * SIDE + x + step]);
      }
    }
  }
  return corners;
}

Mesh index(const std::vector<Vertex> &corners) {
  size_t count = corners.size();
  Indices remap(count);
  size_t unique = meshopt_generateVertexRemap(remap.data(), nullptr, count, corners.data(), count,
                                              sizeof(Vertex));
  Mesh mesh{std::vector<Vertex>(unique), Indices(count)};
  meshopt_remapIndexBuffer(mesh.indices.data(), nullptr, count, remap.data());
  meshopt_remapVertexBuffer(mesh.vertices.data(), corners.data(), count, sizeof(Vertex),
                            remap.data());
  return mesh;
}

unsigned optimize(Mesh &mesh) {
  unsigned *indices = mesh.indices.data();
  size_t count = mesh.indices.size();
  size_t vertices = mesh.vertices.size();
  meshopt_optimizeVertexCache(indices, indices, count, vertices);
  meshopt_optimizeOverdraw(indices, indices, count, mesh.positions(), vertices, sizeof(Vertex),
                           1.05f);
  meshopt_optimizeVertexFetch(mesh.vertices.data(), indices, count, mesh.vertices.data(), vertices,
                              sizeof(Vertex));
  return meshopt_analyzeVertexCache(indices, count, vertices, 16, 0, 0).vertices_transformed;
}

uint32_t simplify(const Mesh &mesh) {
  Indices fewer(mesh.indices.size());
  size_t count = meshopt_simplify(fewer.data(), mesh.indices.data(), fewer.size(), mesh.positions(),
                                  mesh.vertices.size(), sizeof(Vertex), fewer.size() / 8, 0.05f);
  uint32_t checksum = 0;
  for (size_t i = 0; i < count; i++) {
    checksum = checksum * 31 + fewer[i];
  }
  return checksum;
}

size_t cluster(const Mesh &mesh) {
  size_t count = mesh.indices.size();
  std::vector<meshopt_Meshlet> meshlets(meshopt_buildMeshletsBound(count, 64, 124));
  Indices vertices(count);
  std::vector<uint8_t> triangles(count);
  return meshopt_buildMeshlets(meshlets.data(), vertices.data(), triangles.data(),
                               mesh.indices.data(), count, mesh.positions(), mesh.vertices.size(),
                               sizeof(Vertex), 64, 124, 0.25f);
}

// Each of these returns the encoded size, or 0 unless it decodes whole and fails cut short.
size_t code_indices(Mesh &mesh) {
  size_t count = mesh.indices.size();
  std::vector<uint8_t> code(meshopt_encodeIndexBufferBound(count, mesh.vertices.size()));
  size_t size = meshopt_encodeIndexBuffer(code.data(), code.size(), mesh.indices.data(), count);
  auto decode = [&](size_t bytes) {
    return meshopt_decodeIndexBuffer(mesh.indices.data(), count, code.data(), bytes);
  };
  return decode(size / 2) != 0 && decode(size) == 0 ? size : 0;
}

size_t code_vertices(Mesh &mesh) {
  size_t count = mesh.vertices.size();
  Vertex *vertices = mesh.vertices.data();
  std::vector<uint8_t> code(meshopt_encodeVertexBufferBound(count, sizeof(Vertex)));
  size_t size =
      meshopt_encodeVertexBuffer(code.data(), code.size(), vertices, count, sizeof(Vertex));
  auto decode = [&](size_t bytes) {
    return meshopt_decodeVertexBuffer(vertices, count, sizeof(Vertex), code.data(), bytes);
  };
  return decode(size / 2) != 0 && decode(size) == 0 ? size : 0;
}

} // namespace

int main(int argc, char **argv) {
  long size = size_argument(argc, argv);
  for (long seed = 0; seed < size; seed++) {
    Mesh mesh = index(terrain(seed));
    printf("%u transformed, ", optimize(mesh));
    printf("%zu and ", code_indices(mesh));
    printf("%zu bytes, ", code_vertices(mesh));
    printf("%zu meshlets, simplified %08" PRIx32 "\n", cluster(mesh), simplify(mesh));
  }
  return 0;
}
