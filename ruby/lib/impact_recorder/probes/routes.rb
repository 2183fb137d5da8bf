# frozen_string_literal: true

module ImpactRecorder
  module Probes
    # The routes that a test matched or linked to. Each use counts as running the line that drew the route.
    module Routes
      # Remembers where each route was drawn.
      module Drawing
        def add_route(...)
          super.tap { |route| Guard.run { Routes.drawn(route, caller_locations) } }
        end
      end

      # Requests and `assert_routing` pass through `matches?`, and every kind of link through `format`.
      module Use
        def matches?(request)
          Guard.run { Routes.used(self) }
          super
        end

        def format(path_options)
          Guard.run { Routes.used(self) }
          super
        end
      end

      # A new route may take over any path that was asked for, even one that led nowhere.
      module Requests
        def serve(request)
          Guard.run { Native.note_request(request.path_info) }
          super
        end

        def recognize(request, &)
          Guard.run { Native.note_request(request.path_info) }
          super
        end
      end

      # The project's code that goes through all routes depends on each. Rails does so too, for its own caches.
      module Listing
        def each(&)
          Native.note(:endpoint, "*") if Native.project_path(caller_locations(1, 1).first&.path)
          super
        end
      end

      @places = ObjectSpace::WeakMap.new
      @kept = {}

      class << self
        def install
          Libraries.on("ActionDispatch::Routing::RouteSet", :add_route) { |set| set.prepend(Drawing) }
          Libraries.on("ActionDispatch::Journey::Route", :matches?) { |route| route.prepend(Use) }
          Libraries.on("ActionDispatch::Journey::Routes", :each) { |routes| routes.prepend(Listing) }
          Libraries.on("ActionDispatch::Journey::Router", :recognize) do |router|
            router.prepend(Requests)
            Native.signal("routes")
          end
        end

        def drawn(route, locations)
          lines = locations.take_while { |location| location.base_label != "eval_block" }.filter_map do |location|
            path = location.path && Native.project_path(location.path)
            [path, location.lineno] if path
          end
          place = [lines.first, "#{route.defaults[:controller]}##{route.defaults[:action]}"]
          # A weak map also holds its values weakly.
          @places[route] = @kept[place] ||= place
        end

        def used(route)
          line, endpoint = @places[route]
          Native.note_entry(*line) if line
          Native.note(:endpoint, endpoint)
        end
      end
    end
  end
end
