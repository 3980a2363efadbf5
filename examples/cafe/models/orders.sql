select
    o.id,
    o.day,
    o.status,
    o.cups * p.price as amount
from {{ ref('raw_orders') }} as o
join {{ ref('prices') }} as p on p.product = o.product
