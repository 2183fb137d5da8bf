# frozen_string_literal: true

module ImpactRecorder
  module Probes
    # The templates that were looked for, and what a cached fragment holds. Rendering itself is traced as code.
    module Views
      # A test that hits a cached fragment depends on all that went into it.
      module Fragments
        def cache(...)
          Probes.caching("fragment #{Native.project_path(caller_locations(1, 1).first&.path)}") { super }
        end
      end

      # `render collection:, cached: true` keeps its fragments without calling `cache`.
      module Collections
        private

        def cache_collection_render(payload, *)
          Probes.caching(Guard.run { "fragments #{Native.project_path(payload[:identifier])}" }) { super }
        end
      end

      def self.install
        Libraries.on("ActionView::PathSet", :find_all) do |paths|
          Watch.instance_methods_of(paths, %i[find find_all], :template)
          Native.signal("templates")
        end
        Libraries.on("ActionView::Helpers::CacheHelper", :cache) { |helper| helper.prepend(Fragments) }
        Libraries.on("ActionView::CollectionCaching", :cache_collection_render) { |mod| mod.prepend(Collections) }
      end
    end
  end
end
